package decide

import (
	"cmp"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const defaultTokenLifetime = 30 * 24 * time.Hour

func (d *Decision) stamp(after time.Duration) *timestamppb.Timestamp {
	return timestamppb.New(d.now.Add(after).Time())
}

// IssueToken records a token, and returns it.
func (d *Decision) IssueToken(caller *roostv1.Caller, id string, req *roostv1.IssueTokenRequest) (*roostv1.Token, error) {
	user := cmp.Or(req.User, caller.Name)
	if caller.Token != "" {
		return nil, status.Error(codes.PermissionDenied, "permission denied: a token cannot issue another; run this on one of the pool's machines")
	}
	if user != caller.Name {
		if err := RequireOperator(caller, "issue a token for someone else"); err != nil {
			return nil, err
		}
	}
	has := 0
	for _, t := range d.s.Tokens() {
		if t.User == user && t.Expires.AsTime().After(d.now.Time()) {
			has++
		}
	}
	if has >= limits.TokensPerUser {
		return nil, refuse("%s has %d tokens, which is the limit: revoke one", user, has)
	}
	token := &roostv1.Token{
		Id: id, User: user, Label: req.Label, IssuedBy: caller.Name,
		IssuedAt: d.stamp(0), Expires: d.stamp(cmp.Or(req.Lifetime.AsDuration(), defaultTokenLifetime)),
	}
	d.trust().Tokens = []*roostv1.Token{token}
	// What users do for themselves stays out of the audit log, so that they cannot push the rest out of it.
	if user != caller.Name || Admin(d.s, caller) {
		d.audit(caller, "issue token %s for %s", id, user)
	}
	return token, nil
}

// RevokeToken ends a token now.
func (d *Decision) RevokeToken(caller *roostv1.Caller, req *roostv1.RevokeTokenRequest) error {
	token := d.s.Token(req.Id)
	if token == nil {
		return status.Errorf(codes.NotFound, "there is no token %.64q (see roost token list)", req.Id)
	}
	if err := d.mayChange(caller, token.User, "token "+token.Id); err != nil {
		return err
	}
	token = proto.CloneOf(token)
	token.Expires = d.stamp(0)
	d.trust().Tokens = []*roostv1.Token{token}
	d.answer(caller, req.IdempotencyKey, 0, 1)
	return nil
}
