// Package identity carries a caller from the schedd, which has identified them, to the negotiator.
package identity

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const header = "roost-caller-bin"

// Attach returns a context whose calls speak for caller, and carry no other metadata.
func Attach(ctx context.Context, caller *roostv1.Caller) context.Context {
	data, _ := proto.Marshal(caller) // it has no field that can be invalid
	return metadata.NewOutgoingContext(ctx, metadata.Pairs(header, string(data)))
}

// From returns the caller that a schedd attached. Only a server that nobody else can reach may use it.
func From(ctx context.Context) (*roostv1.Caller, error) {
	caller := &roostv1.Caller{}
	values := metadata.ValueFromIncomingContext(ctx, header)
	if len(values) != 1 || proto.Unmarshal([]byte(values[0]), caller) != nil || caller.Name == "" {
		return nil, status.Error(codes.Unauthenticated, "the call names no user")
	}
	return caller, nil
}
