package grid

import (
	"net/http"

	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/version"
	"github.com/roost-sched/roost/policy/config"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// describeSite sends the information document, in GLUE 2's terms. arcsub submits nothing that asks
// for more than this offers.
func (s *Service) describeSite(c *call) error {
	ctx, cancel := as(c.Context(), s.Operator)
	defer cancel()
	pool, err := s.Pool.GetStatus(ctx, &roostv1.GetStatusRequest{})
	if err != nil {
		return refuse(http.StatusServiceUnavailable, "the site's scheduler cannot be reached just now")
	}
	var cpus, mostCPUs, mostMemory uint64
	for _, n := range pool.Nodes {
		cpus += uint64(n.Machine.Cpus)
		mostCPUs, mostMemory = max(mostCPUs, uint64(n.Machine.Cpus)), max(mostMemory, n.Machine.MemoryMib)
	}
	g, address := &c.policy.Grid, "https://"+c.Host+basePath
	service := tag("ComputingService",
		leaf("ID", "urn:ogf:ComputingService:"+c.Host+":arex"), leaf("Name", c.Host), leaf("Type", "org.nordugrid.arex"),
		tag("ComputingEndpoint",
			leaf("ID", "urn:ogf:ComputingEndpoint:"+address), leaf("URL", address), leaf("InterfaceName", "org.nordugrid.arcrest"),
			leaf("Capability", "executionmanagement.jobcreation"), leaf("Capability", "executionmanagement.jobmanagement"),
			leaf("HealthState", "ok"), leaf("ServingState", "production"),
			leaf("ImplementationName", "Roost"), leaf("ImplementationVersion", version.String()),
		).listing("Capability"),
	).listing("ComputingShare")

	own := s.jobsOf(c.owner)
	for _, q := range g.Queues {
		share := tag("ComputingShare",
			leaf("ID", "urn:ogf:ComputingShare:"+c.Host+":"+q.Name), leaf("Name", q.Name), leaf("MappingQueue", q.Name),
			leaf("MaxSlotsPerJob", mostCPUs), leaf("MaxMainMemory", mostMemory), leaf("MaxDiskSpace", (g.SandboxBytes+1<<30-1)>>30),
			leaf("ServingState", "production"),
		)
		if q.MaxTime > 0 {
			share.add(leaf("MaxWallTime", q.MaxTime))
		}
		in := map[state]int{}
		for _, j := range own {
			if j.record().Queue == q.Name {
				in[j.state()]++
			}
		}
		service.add(share.add(leaf("RunningJobs", in[running]), leaf("WaitingJobs", in[submitting]+in[queuing]+in[held]), leaf("StagingJobs", in[preparing])))
	}

	runtimes := tag("ApplicationEnvironments").listing("ApplicationEnvironment")
	for _, runtime := range append([]config.GridRuntime{{Name: config.GPURuntime}}, g.Runtimes...) {
		name, release := splitVersion(runtime.Name)
		runtimes.add(tag("ApplicationEnvironment", leaf("AppName", name), leaf("AppVersion", release)))
	}
	service.add(tag("ComputingManager",
		leaf("ID", "urn:ogf:ComputingManager:"+c.Host), leaf("ProductName", "roost"), leaf("TotalSlots", cpus),
		leaf("WorkingAreaLifeTime", g.Keep), runtimes))
	return c.reply(http.StatusOK, tag("InfoRoot", tag("Domains", tag("AdminDomain", tag("Services", service)))))
}

// describeJob says nothing of why a job waits, since the pool's reasons name other people.
func describeJob(c *call, j *job) *node {
	r, now := j.record(), j.state()
	if r.Outcome != nil {
		now = r.Outcome.State
	} else if now == finished || now == failed || now == killed { // it has ended since r was read
		return describeJob(c, j)
	}
	activity := tag("ComputingActivity",
		leaf("ID", "urn:caid:"+c.Host+":org.nordugrid.arcrest:"+r.ID), leaf("IDFromEndpoint", "urn:idfe:"+r.ID),
		leaf("State", "arcrest:"+now), leaf("Owner", r.Subject), leaf("LocalOwner", r.Account),
		leaf("Queue", r.Queue), leaf("SubmissionTime", r.AcceptedAt),
	).listing("State")
	if r.Name != "" {
		activity.add(leaf("Name", r.Name))
	}
	if r.Cluster != 0 {
		activity.add(leaf("LocalIDFromManager", ids.Job(r.Cluster, 0)))
	}
	if started := j.inPool().GetStartedAt(); started != nil {
		activity.add(leaf("StartTime", started.AsTime()))
	}
	o := r.Outcome
	if o == nil {
		return activity
	}
	if o.ExitCode != nil {
		activity.add(leaf("ExitCode", *o.ExitCode))
	}
	if o.Error != "" {
		activity.add(leaf("Error", o.Error))
	}
	return activity.add(leaf("EndTime", o.At), leaf("WorkingAreaEraseTime", r.erasedAt(&c.policy.Grid)),
		leaf("UsedTotalWallTime", o.WallTime), leaf("UsedTotalCPUTime", o.CPUTime))
}
