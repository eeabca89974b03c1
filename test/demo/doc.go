// Package demo tests test/demo.sh.
package demo
