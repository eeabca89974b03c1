package e2e

import (
	"fmt"
	"strings"
	"testing"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestHealthAndReflection(t *testing.T) {
	t.Parallel()
	conn := pool.Start(t, pool.Options{}).Dial()
	api := roostv1.RoostService_ServiceDesc.ServiceName
	for _, service := range []string{"", api} {
		pool.Eventually(t, fmt.Sprintf("service %q to be healthy", service), func() bool {
			health, _ := healthv1.NewHealthClient(conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: service})
			return health.GetStatus() == healthv1.HealthCheckResponse_SERVING
		})
	}
	stream, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	if err == nil {
		err = stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}})
	}
	if err != nil {
		t.Fatal(err)
	}
	reply, err := stream.Recv()
	if err != nil {
		t.Fatal(err)
	}
	var ours []string
	for _, service := range reply.GetListServicesResponse().GetService() {
		if !strings.HasPrefix(service.GetName(), "grpc.") {
			ours = append(ours, service.GetName())
		}
	}
	// The node protocol in particular must be out of users' reach.
	equal(t, "services", ours, []string{"roost.transfer.v1.SpoolService", "roost.v1.AdminService", api})
}

func TestTheClientExample(t *testing.T) {
	t.Parallel()
	example := pool.Build(t, "client/example")
	u := pool.Start(t, pool.Options{}).AsOrSelf("nobody")
	equal(t, "output", u.Spawn(example, "echo", "hello").Wait().Exits(0).Stdout, "hello\n")
	u.Spawn(example, "false").Wait().Exits(1).Says("did not complete")
}
