package submitfile

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Each case gives what its lines change in a job that has only an executable.
func TestKeywords(t *testing.T) {
	for lines, change := range map[string]string{
		"universe = Vanilla\nrequest_gpus = undefined\noutput =\nrequest_cpus = 0": "",

		"request_cpus = 4\nRequestGPUs = 2.0":       "terms { cpus: 4 gpus: 2 }",
		"request_cpus = 4\nRequestCpus = 8":         "terms { cpus: 4 }",
		"request_memory = 512\nrequest_disk = 512":  "terms { memory_mib: 512 disk_kib: 512 }",
		"request_memory = 1.5 gb\nRequestDisk = 1T": "terms { memory_mib: 1536 disk_kib: 1073741824 }",
		"request_memory = 1K\nrequest_disk = 2MiB":  "terms { memory_mib: 1 disk_kib: 2048 }",
		"batch_name = \"a b\"\npriority = -3":       `terms { name: "a b" own_priority: -3 }`,
		"hold = True\nmax_retries = 2":              "hold: true terms { retries: 2 }",
		"kill_sig = sigusr1":                        "terms { stop_signal: 10 }",
		"kill_sig = 2":                              "terms { stop_signal: 2 }",
		"deferral_time = 1700000000":                "terms { not_before { seconds: 1700000000 } }",

		"allowed_execute_duration = 60\n+MaxRuntime = 90": `terms { time_limit { seconds: 60 } } launch { attributes { key: "MaxRuntime" value: "90" } }`,
		"+MaxRuntime = 90":                   `terms { time_limit { seconds: 90 } } launch { attributes { key: "MaxRuntime" value: "90" } }`,
		"request_gpus = 1\n+RequestGpus = 2": `terms { gpus: 2 } launch { attributes { key: "RequestGpus" value: "2" } }`,
		"+Tag = 1\nmy.TAG = \"$(Step)\"\n+Empty =": `launch { attributes { key: "Tag" value: '"0"' }
			attributes { key: "Empty" value: "undefined" } }`,

		"initialdir = ./w/\ninput = i\noutput = o.{proc}\nerror = /e\nlog = l": `launch {
			dir: "/home/ada/w" stdin: "i" stdout: "o.{proc}" stderr: "/e" log: "l" }`,
		"initialdir = /w\ntransfer_executable = false": `launch { dir: "/w" command: "/w/run" }`,
		"executable = link/../run":                     `launch { command: "/home/ada/link/../run" }`,

		"getenv = true":                      "launch { getenv: true }",
		"getenv = cuda_*, !*KEY":             `launch { env: "CUDA_HOME=/opt/cuda" }`,
		"getenv = !CUDA* !ODD":               `launch { env: "HOME=/home/ada" }`,
		"getenv = HOME\nenvironment = HOME=": `launch { env: "HOME=" }`,
		`environment = A=1; B=x y;;A="2"`:    `launch { env: ['A="2"', "B=x y"] }`,
		`environment = "A=1; B='x y' C="""`:  `launch { env: ["A=1;", "B=x y", 'C="'] }`,
	} {
		var changed roostv1.JobSpec
		if err := prototext.Unmarshal([]byte(change), &changed); err != nil {
			t.Fatal(err)
		}
		want := mustParse(t, oneJob(""), testOptions()).Specs[0]
		if changed.GetLaunch().GetCommand() != nil {
			want.Launch.Command = nil
		}
		proto.Merge(want, &changed)
		got := mustParse(t, oneJob(lines), testOptions()).Specs[0]
		if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
			t.Errorf("%q: %s", lines, diff)
		}
	}
}
