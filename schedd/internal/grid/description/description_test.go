package description

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const fullXRSL = "\ufeff" + `(* one job, (with) everything *)
&(rsl_substitution = (TOP "plots") (DEEP $(TOP)/deep))
 (Executable = ./run.sh) (arguments = "say ""hi""" 'it''s' ^*a"b'c*^ "" x # "y")
 (jobName = "a job") (queue = gpu) (std_in = in.txt) (stdout = "logs/out") (join = Yes) (gmlog = gm/)
 (environment = (A "b c") (EMPTY ""))
 (&(count = 4) (countpernode = 4)) (memory >= 100) (disk = 5) (priority = 70)
 (walltime = "1 hour, 30 minutes") (lifetime = 60) (starttime = "2027-01-04 09:00")
 (runtimeenvironment = "ENV/GPU" "2") (runtimeenvironment >= APPS/X-1.2)
 (executables = tool) (inputfiles = (in.txt "") (data/big "/home/user1/big") (tool "file:///bin/tool"))
 (outputfiles = ($(DEEP) "") ("result/" "") ("/" ""))
 (notify = "e user1@example.org") (architecture != i686)`

const fullADL = `<?xml version="1.0"?>
<a:ActivityDescription xmlns:a="http://www.eu-emi.eu/es/2010/12/adl" xmlns:n="http://www.nordugrid.org/es/2011/12/nordugrid-adl">
 <a:ActivityIdentification><a:Name>a job</a:Name><a:Description>for people</a:Description></a:ActivityIdentification>
 <a:Application>
  <a:Executable><a:Path>./run.sh</a:Path><a:Argument>say &quot;hi"</a:Argument><a:Argument>it's</a:Argument>
   <a:Argument><![CDATA[a"b'c]]></a:Argument><a:Argument/><a:Argument>x<!-- and -->y</a:Argument></a:Executable>
  <a:Input>in.txt</a:Input><a:Output>logs/out</a:Output><a:Error> logs/out </a:Error><n:LoggingDirectory>gm</n:LoggingDirectory>
  <a:Environment><a:Name>A</a:Name><a:Value>b c</a:Value></a:Environment><a:Environment><a:Name>EMPTY</a:Name></a:Environment>
  <n:Priority>70</n:Priority><a:WipeTime>PT1H</a:WipeTime><n:ProcessingStartTime>2027-01-04T09:00:00Z</n:ProcessingStartTime>
  <a:Notification/>
 </a:Application>
 <a:Resources>
  <a:QueueName>gpu</a:QueueName><a:WallTime>5400</a:WallTime><a:TotalCPUTime>60</a:TotalCPUTime>
  <a:SlotRequirement><a:NumberOfSlots>4</a:NumberOfSlots><a:SlotsPerHost useNumberOfSlots="true"/></a:SlotRequirement>
  <a:IndividualPhysicalMemory>104857600</a:IndividualPhysicalMemory><a:DiskSpaceRequirement>5242880</a:DiskSpaceRequirement>
  <a:RuntimeEnvironment><a:Name>ENV/GPU</a:Name><a:Option>2</a:Option></a:RuntimeEnvironment>
  <a:RuntimeEnvironment><a:Name>APPS/X</a:Name><a:Version>1.2</a:Version></a:RuntimeEnvironment>
  <a:ParallelEnvironment optional="true"/>
 </a:Resources>
 <a:DataStaging>
  <a:InputFile><a:Name>run.sh</a:Name></a:InputFile><a:InputFile><a:Name>in.txt</a:Name></a:InputFile>
  <a:InputFile><a:Name>data//big</a:Name></a:InputFile><a:InputFile><a:Name>./in.txt</a:Name></a:InputFile>
  <a:InputFile><a:Name>tool</a:Name><a:IsExecutable>true</a:IsExecutable></a:InputFile>
  <a:OutputFile><a:Name>plots/deep</a:Name></a:OutputFile><a:OutputFile><a:Name>result/</a:Name></a:OutputFile>
  <a:OutputFile><a:Name>/</a:Name></a:OutputFile><n:DelegationID>1</n:DelegationID>
 </a:DataStaging>
</a:ActivityDescription>`

func one(text string) (*Job, error) {
	results, err := Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return results[0].Job, results[0].Err
}

func TestBothLanguagesSayTheSame(t *testing.T) {
	want := Job{
		Name: "a job", Command: []string{"run.sh", `say "hi"`, "it's", `a"b'c`, "", "xy"}, Env: []string{"A=b c", "EMPTY="},
		Stdin: "in.txt", Stdout: "logs/out", Stderr: "logs/out", LogDir: "gm",
		Inputs:  []Input{{"data/big", false}, {"in.txt", false}, {"run.sh", true}, {"tool", true}},
		Outputs: []string{Everything, "plots/deep", "result"},
		Queue:   "gpu", Runtimes: []Runtime{{Name: "ENV/GPU", Options: []string{"2"}}, {Name: "APPS/X-1.2"}},
		Slots: 4, MemoryBytes: 400 << 20, DiskBytes: 5 << 20, TimeLimit: 90 * time.Minute, Priority: 70,
		NotBefore: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC), Keep: time.Hour,
	}
	for text, ignored := range map[string][]string{fullXRSL: {"notify", "architecture"}, fullADL: {"Notification", "ParallelEnvironment"}} {
		want.Ignored = ignored
		for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			got, err := one(saved)
			if d := cmp.Diff(&want, got, cmpopts.EquateEmpty()); err != nil || d != "" {
				t.Errorf("%.30q: %v\n%s", saved, err, d)
			}
		}
	}
}

func adl(application, rest string) string {
	return "<ActivityDescription><Application><Executable><Path>/bin/true</Path></Executable>" + application + "</Application>" + rest + "</ActivityDescription>"
}

func TestAmounts(t *testing.T) {
	const fourSlots = `<Resources><SlotRequirement><NumberOfSlots>4</NumberOfSlots></SlotRequirement>
		<IndividualPhysicalMemory>1000</IndividualPhysicalMemory><TotalCPUTime>120</TotalCPUTime></Resources>`
	for text, want := range map[string]string{
		adl("", fourSlots): "4000 30s",
		strings.Replace(adl("", fourSlots), ">", ` xmlns:ng-adl="x">`, 1): "1000 30s", // as HTCondor sends it
		`&(executable=/bin/true)(walltime=2)(cputime=100)`:                "0 2m0s",
		`(executable=/bin/true)(cputime="2 days")(count=2)`:               "0 24h0m0s",
		`&(executable=/bin/true)(walltime=P1DT1M)(memory=1)`:              "1048576 24h1m0s",
	} {
		if job, err := one(text); err != nil || fmt.Sprint(job.MemoryBytes, job.TimeLimit) != want {
			t.Errorf("%s: got %+v, %v, want %s", text, job, err, want)
		}
	}
}

func TestEachJobOfAListIsJudgedAlone(t *testing.T) {
	for _, text := range []string{
		`+(&(executable=/bin/true)) (&(jobname=x)) (&(executable=/bin/true)(stdout=o))`,
		"<ActivityDescriptions>" + adl("", "") + "<ActivityDescription/>" + adl("<Output>o</Output>", "") + "</ActivityDescriptions>",
	} {
		results, err := Parse([]byte(text))
		if err != nil || len(results) != 3 || results[0].Err != nil || results[1].Err == nil || results[2].Job.Stdout != "o" {
			t.Errorf("%s: got %+v, %v", text, results, err)
		}
	}
}

var refused = map[string]string{
	"":                                      "is empty",
	"executable = x":                        "neither ADL",
	"&(executable=caf\xe9)":                 "not UTF-8",
	"&(jobname=x)":                          "no executable",
	"&(executable=x":                        "line 1 of the xRSL: it ends where ')' should be",
	"&\n\n(executable \"x\")":               `line 3 of the xRSL: "\"x\")" stands where "=" should be`,
	"&(executable=\"x)":                     "quotation has no end",
	"&(executable=x)(* oops":                "comment has no end",
	"&(executable=x))":                      `stands where "(" should be`,
	"&(executable=$(X))":                    "$(X) is not set",
	"&(executable=a b)":                     "takes one value, not 2",
	"&(executable=x)(|(queue=a)(queue=b))":  "for the client to make",
	"&(executable=x)(queue!=a)":             "takes = here, not !=",
	"&(executable=x)(count=0)":              "not a whole number from 1",
	"&(executable=x)(memory=1e9)":           "not a whole number",
	"&(executable=x)(walltime=-5)":          "not a whole number",
	"&(executable=x)(walltime=soon)":        "not a length of time",
	"&(executable=x)(walltime=P1M)":         "not a length of time",
	"&(executable=x)(starttime=noon)":       "not a time",
	"&(executable=x)(dryrun=yes)":           "does not offer dryrun",
	"&(executable=x)(inputfiles=a)":         "takes pairs",
	`&(executable=x)(environment=("A=" b))`: "not the name of a variable",
	"&(executable=../x)":                    "not a name within",
	"&(executable=x)(stdout=/etc/passwd)":   "not a name within",
	"&(executable=x)(stdin=/etc/passwd)":    "not a name within",
	"&(executable=x)(stdout=a/../b)":        "not a name within",
	"&(executable=x)(gmlog=.)":              "where a file must be",
	"&(executable=\"a\x1b[0m\")":            "not printable",

	"&(executable=x)(count=4)(countpernode=2)":                  "several hosts",
	"&(executable=x)(stdout=a)(stderr=b)(join=yes)":             "name two",
	`&(executable=x)(inputfiles=(x/y ""))`:                      "both an input file and the directory",
	`&(executable=x)(outputfiles=(../y ""))`:                    "not a name within",
	`&(executable=x)(outputfiles=(@list ""))`:                   "lists of outputs",
	`&(executable=x)(inputfiles=(a "https://example.org/a"))`:   "moves no data",
	`&(executable=x)(outputfiles=(a "gsiftp://example.org/a"))`: "moves no data",

	"&(executable=" + strings.Repeat("x", 256) + ")":                      "too long",
	"&(arguments=" + strings.Repeat("(", 1000):                            "nested more than",
	strings.Repeat("&(", 1000):                                            "nested more than",
	"+" + strings.Repeat("(&(executable=x))", maxJobs+1):                  "from 1 to 100",
	"&(executable=x)" + strings.Repeat(" ", MaxBytes):                     "larger than the limit of 256 KiB",
	"&(rsl_substitution=(A x)" + strings.Repeat("(A $(A)$(A))", 40) + ")": "substitutions add up",

	"</ActivityDescriptions>":               "not well-formed", // what arcsub -Q NONE sends for several jobs
	"<ActivityDescriptions/>":               "describes 0 jobs",
	"<JobDefinition/>":                      "not ADL",
	adl("", "") + adl("", ""):               "one root element",
	strings.Repeat("<a>", 1000):             "nested more than",
	adl("<PreExecutable/>", ""):             "does not offer PreExecutable",
	adl("<DryRun>yes</DryRun>", ""):         "does not offer DryRun",
	adl("<Output>/etc/passwd</Output>", ""): "not a name within",

	`<!DOCTYPE a [<!ENTITY e SYSTEM "file:///dev/null">]>` + adl("<Output>&e;</Output>", ""):                                       "not well-formed",
	adl("", "<Resources><Coprocessor>FPGA</Coprocessor></Resources>"):                                                              "does not offer Coprocessor",
	adl("", "<DataStaging><InputFile/></DataStaging>"):                                                                             "not a name within",
	adl("", "<DataStaging><InputFile><Name>a</Name><Source><URI>https://example.org/a</URI></Source></InputFile></DataStaging>"):   "moves no data",
	adl("", "<DataStaging><OutputFile><Name>a</Name><Target><URI>https://example.org/a</URI></Target></OutputFile></DataStaging>"): "moves no data",
}

func TestRefused(t *testing.T) {
	for text, want := range refused {
		if job, err := one(text); job != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzParse holds what the service relies on: names stay in the sandbox, amounts do not wrap around,
// and the text that it stores of a job reads the same again.
func FuzzParse(f *testing.F) {
	f.Add(fullXRSL)
	f.Add(fullADL)
	f.Add("+(&(executable=a))(&(executable=b))")
	f.Add("<ActivityDescriptions>" + adl("", "") + "</ActivityDescriptions>")
	for text := range refused {
		f.Add(text[:min(len(text), 300)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		results, _ := Parse([]byte(text))
		for _, result := range results {
			job := result.Job
			if job == nil {
				continue
			}
			names := append([]string{job.Stdin, job.Stdout, job.Stderr, job.LogDir}, job.Outputs...)
			for _, in := range job.Inputs {
				names = append(names, in.Name)
			}
			for _, name := range names {
				if name != "" && (!filepath.IsLocal(name) || name != filepath.Clean(name)) {
					t.Errorf("the name %q passed", name)
				}
			}
			if job.Slots < 1 || job.MemoryBytes < 0 || job.TimeLimit < 0 || job.Keep < 0 {
				t.Errorf("an amount is out of range: %+v", job)
			}
			if again, err := one(result.Text); err != nil || !cmp.Equal(job, again) {
				t.Errorf("%q reads as %+v, %v, not as %+v", result.Text, again, err, job)
			}
		}
	})
}
