package daemon

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/pki"
	"github.com/roost-sched/roost/internal/port"
	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/negotiator"
	clusterv1 "github.com/roost-sched/roost/proto/roost/cluster/v1"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const (
	joinPatience = 10 * time.Second
	// joinTry bounds the wait for one address, which may swallow packets.
	joinTry = 3 * time.Second
)

// claim locks a state directory that no pool uses yet, and works out its first settings.
func claim(dir string, adjust func(*Settings)) (lock *statedir.Lock, s Settings, err error) {
	if err := statedir.Prepare(dir); err != nil {
		return nil, s, err
	}
	if lock, err = statedir.TryLock(dir); err != nil {
		return nil, s, err
	}
	if _, err = os.Stat(statedir.Settings(dir)); err == nil {
		err = fmt.Errorf("%s belongs to a pool already: `roost up --state %[1]s` starts it, or name an empty directory", dir)
	} else if err = statedir.CheckFormat(dir); err == nil {
		adjust(&s)
		err = s.name()
	}
	if err == nil {
		err = s.tryPorts()
	}
	if err != nil {
		return nil, s, errors.Join(err, lock.Close())
	}
	return lock, s, nil
}

// Join makes dir the state directory of a new member. The settings are written last, so a try that
// is cut short can be made again, and with the same key it is the same member.
func Join(ctx context.Context, dir string, invitation *roostv1.Ticket, adjust func(*Settings)) error {
	lock, s, err := claim(dir, adjust)
	if err != nil {
		return err
	}
	defer lock.Close()
	s.Role = pki.RoleName(invitation.Role)
	if err := s.check(); err != nil {
		return err
	}
	m := &membership{dir: dir}
	key, err := m.joiningKey()
	if err != nil {
		return err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return err
	}
	reply, err := present(ctx, invitation, &clusterv1.JoinRequest{Secret: invitation.Secret, Name: s.Name, PublicKey: public})
	if err != nil {
		return fmt.Errorf("cannot join: %w", err)
	}
	s.Role = pki.RoleName(reply.Role)
	err = errors.Join(m.keep(key, reply.Chain), m.remember(reply.Negotiators))
	if err == nil && s.negotiates() {
		// Whatever an earlier try left there has never been started.
		err = errors.Join(os.RemoveAll(statedir.Negotiator(dir)), negotiator.Prepare(statedir.Negotiator(dir)))
	}
	if err != nil {
		return err
	}
	return s.save(dir)
}

func (m *membership) joiningKey() (*ecdsa.PrivateKey, error) {
	text, _ := os.ReadFile(credentialsFile(m.dir))
	if key, err := pki.DecodeKey(text); err == nil {
		return key, nil
	}
	key, err := pki.NewKey()
	if err == nil {
		text, err = pki.Encode(key, nil)
	}
	if err != nil {
		return nil, err
	}
	return key, m.write(credentialsFile(m.dir), text)
}

// present shows an invitation to each negotiator in turn until the leader answers. None learns the
// secret unless it has a certificate from the CA that the invitation pins.
func present(ctx context.Context, invitation *roostv1.Ticket, req *clusterv1.JoinRequest) (*clusterv1.JoinResponse, error) {
	secure := credentials.NewTLS(pki.Pinned(invitation.Pin, pki.JoinName, roostv1.Role_ROLE_NEGOTIATOR))
	try := func(address string) (*clusterv1.JoinResponse, error) {
		conn, err := grpc.NewClient("passthrough:///"+address, port.DialOptions(secure, grpc.WithAuthority(pki.JoinName))...)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		ctx, cancel := context.WithTimeout(ctx, joinTry)
		defer cancel()
		return clusterv1.NewJoinServiceClient(conn).Join(ctx, req)
	}
	for deadline := time.Now().Add(joinPatience); ; time.Sleep(100 * time.Millisecond) {
		var failures []string
		strangers := 0
		for _, address := range invitation.Addresses {
			reply, err := try(address)
			failure := status.Convert(err)
			switch code := failure.Code(); {
			case err == nil:
				return reply, nil
			case code != codes.Unavailable && code != codes.DeadlineExceeded:
				return nil, errors.New(failure.Message())
			case strings.Contains(failure.Message(), pki.ErrUntrusted.Error()): // gRPC keeps only the text
				strangers++
				failures = append(failures, address+" is not of the pool that the invitation is from: its certificate does not match the pin")
			default:
				failures = append(failures, address+": "+failure.Message())
			}
		}
		if strangers == len(failures) || time.Now().After(deadline) {
			return nil, errors.New(strings.Join(failures, "\n"))
		}
	}
}
