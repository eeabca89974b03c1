package condor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/cmd/roost/internal/input"
	"github.com/roost-sched/roost/cmd/roost/internal/request"
	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/submitfile"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// submission is condor_submit's flags.
type submission struct {
	*call
	files   []string
	options submitfile.Options
	// adsFile is where a dry run writes.
	adsFile                   string
	terse, verbose, unchecked bool
	maxJobs                   int
}

func (s *submission) syntax() syntax {
	return syntax{
		operands: "[NAME=VALUE]... [FILE | -]",
		flags: slices.Concat([]flag{
			valued("f|ile", "FILE", "the submit file, whatever its name looks like", appendTo(&s.files, "")),
			valued("a|ppend", "LINE", "add a line to the file, before its queue statement", appendTo(&s.options.Append, "")),
			{spelling: "q|ueue", values: "ARGUMENT...", help: "the queue statement, for a file that has none", set: func(_ string, words []string) error {
				if s.options.Queue != "" {
					return errors.New("it may be given only once")
				}
				s.options.Queue = strings.Join(words, " ")
				return nil
			}},
			valued("batch|-name", "NAME", "the jobs' name in condor_q", appendTo(&s.options.Append, "batch_name = ")),
			toggle("t|erse", "print only the range of ids", &s.terse),
			toggle("v|erbose", "print each job's ad", &s.verbose),
			valued("dr|y-run dump", "FILE", "queue nothing, and write the ads to FILE, or with - to stdout", func(name string) error {
				s.adsFile, s.options.DryRun = name, true
				return nil
			}),
			toggle("di|sable", "queue the jobs even if their executable or directory is missing", &s.unchecked),
			valued("max|jobs", "N", "refuse a file with more jobs than this", storeNumber(&s.maxJobs, 1)),
			action("single|-cluster", "make one cluster, as always", func() {}),
			action("fac|tory", "store the jobs compactly, as always", func() {}),
			action("unu|sed", "warn of unused macros, as always", func() {}),
		}, s.poolFlags()),
		lacking: map[string]string{
			"spool remote":       "files go from the submitting machine to the job, so submit on a machine of the pool without it",
			"interactive":        "`roost shell` starts a session",
			"batch-id":           "use -batch-name",
			"allow-crlf-script":  "Roost does not check a script's line ends",
			"capabilities debug": "there is nothing more to show",
		},
	}
}

func submit(c *call, args []string) error {
	s := &submission{call: c}
	operands, err := c.parse(args, s.syntax())
	if err != nil {
		return err
	}
	for _, operand := range operands {
		if request.IsMacro(operand) {
			s.options.Macros = append(s.options.Macros, operand)
		} else {
			s.files = append(s.files, operand)
		}
	}
	req, err := s.prepare()
	if err != nil {
		return err
	}
	if s.options.DryRun {
		return s.dryRun(req)
	}
	if err := c.connect(); err != nil {
		return err
	}
	queued, err := c.pool.Submit(c.ctx, req)
	if err != nil {
		return err
	}
	c.warn(queued.Warnings...)
	s.report(queued)
	return nil
}

func (s *submission) prepare() (*roostv1.SubmitRequest, error) {
	if len(s.files) > 1 {
		return nil, fmt.Errorf("unexpected argument %q: give one submit file, and macros as NAME=VALUE", s.files[1])
	}
	var data []byte
	var err error
	s.options.Name, s.options.Stdin = "the command line", s.stdin
	// With -queue the arguments may say all there is, so stdin is read only if it is named.
	if len(s.files) > 0 || s.options.Queue == "" {
		if data, s.options.Name, err = input.Read(s.stdin, append(s.files, "-")[0], limits.SubmitFileBytes); err != nil {
			return nil, err
		}
	}
	req, warnings, err := request.FromFile(data, s.options)
	if err != nil {
		return nil, err
	}
	s.warn(warnings...)
	if warnings, err = request.Complete(req, s.options.DryRun); err != nil {
		return nil, err
	}
	s.warn(warnings...)
	if n := request.Count(req); s.maxJobs > 0 && n > s.maxJobs {
		return nil, fmt.Errorf("the file has %d jobs, and -maxjobs allows %d", n, s.maxJobs)
	}
	for _, fault := range request.PathFaults(req) {
		if _, absent := errors.AsType[request.Absence](fault); absent && !s.unchecked && !s.options.DryRun {
			return nil, fmt.Errorf("%w\nNothing is queued. If it will be there when the jobs start, add -disable", fault)
		}
		s.warn(fault.Error())
	}
	return req, nil
}

// report never fails: the jobs are queued, and a caller who saw a failure would queue them again.
func (s *submission) report(queued *roostv1.SubmitResponse) {
	switch {
	case s.terse:
		s.sayf("%d.0 - %d.%d", queued.Cluster, queued.Cluster, queued.Count-1)
	case s.verbose:
		s.sayf("Submitting job(s)")
		for j, err := range s.jobs(&selection{refs: []*roostv1.JobRef{{Cluster: queued.Cluster}}}, &roostv1.ListJobsRequest{Detail: true}) {
			if err != nil {
				s.warn(fmt.Sprintf("cluster %d is queued, but cannot be listed: %v", queued.Cluster, err))
				return
			}
			s.sayf("** Proc %s:", j.id())
			fmt.Fprint(s.out, longAd(sorted(j.ad.All(), nil)))
		}
	default:
		s.sayf("Submitting job(s)%s", strings.Repeat(".", int(queued.Count)))
		s.sayf("%d job(s) submitted to cluster %d.", queued.Count, queued.Cluster)
	}
}

func (s *submission) dryRun(req *roostv1.SubmitRequest) error {
	n := request.Count(req)
	if s.adsFile == "-" {
		s.sayf("Dry-Run job(s)")
		s.writeAds(s.out, req)
	} else {
		file, err := os.Create(s.adsFile)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriter(file)
		s.writeAds(buffered, req)
		if err := errors.Join(buffered.Flush(), file.Close()); err != nil {
			return err
		}
		s.sayf("Dry-Run job(s)%s", strings.Repeat(".", n))
	}
	s.sayf("%d job(s) dry-run to cluster %d.", n, request.DryRunCluster)
	return nil
}

// writeAds writes the first job's ad, and of each further one what differs from it.
func (s *submission) writeAds(w io.Writer, req *roostv1.SubmitRequest) {
	first := map[string]string{}
	for j := range request.Preview(req, false) {
		j.SubmittedAt, j.SubmissionSize = timestamppb.New(s.now), uint32(request.Count(req))
		seen := map[string]bool{}
		for _, a := range sorted(s.newJob(j).ad.All(), nil) {
			value := source(a.expr)
			if seen[a.name] = true; value != first[a.name] || a.name == "JobStatus" {
				fmt.Fprintf(w, "%s=%s\n", a.name, value)
			}
			if j.Proc == 0 {
				first[a.name] = value
			}
		}
		for _, name := range slices.Sorted(maps.Keys(first)) {
			if !seen[name] {
				fmt.Fprintf(w, "%s=undefined\n", name)
			}
		}
		fmt.Fprintln(w)
	}
}
