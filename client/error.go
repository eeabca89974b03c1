package client

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Error is a call that the pool refused or could not answer.
type Error struct {
	// Code is one of those listed for [roostv1.RoostServiceClient], or Canceled or DeadlineExceeded.
	Code codes.Code
	// Message is written for people.
	Message string
}

// Error returns the message alone.
func (e *Error) Error() string { return e.Message }

// GRPCStatus lets [status.Code] read the code.
func (e *Error) GRPCStatus() *status.Status { return status.New(e.Code, e.Message) }

// Is matches the context's errors, whichever end of the connection noticed first.
func (e *Error) Is(target error) bool {
	return e.Code == codes.Canceled && target == context.Canceled ||
		e.Code == codes.DeadlineExceeded && target == context.DeadlineExceeded
}

func errorFrom(s *status.Status) *Error { return &Error{Code: s.Code(), Message: s.Message()} }
