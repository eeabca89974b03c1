// Package grid tests the grid interface of the real binary, with a plain HTTPS client and a token issuer
// of its own. Real grid clients are in test/interop.
package grid
