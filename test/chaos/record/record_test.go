package record

import (
	"reflect"
	"strings"
	"testing"
)

func TestReadGathersEachProcess(t *testing.T) {
	runs, err := Read(strings.NewReader(`{"What":"start","Job":"a","Pid":1,"At":10,"Attempt":"1","Node":"n","GPUs":["g"]}
{"What":"start","Job":"a","Pid":2,"At":11,"Attempt":"1"}
{"What":"clash","Job":"a","Pid":2,"At":12}
{"What":"clash","Job":"a","Pid":1,"At":13,"GPUs":["g"]}
{"What":"signalled","Job":"a","Pid":1,"At":14}
{"What":"done","Job":"a","Pid":2,"At":15}
{"What":"alive","Job":"a","Pid":1,"At":16}
{"What":"start","Job":"b","Pid":1,"At":17}
`))
	want := []*Run{
		{Job: "a", Attempt: "1", Node: "n", GPUs: []string{"g"}, Start: 10, Last: 16, Signalled: true, ClashedOnGPUs: []string{"g"}},
		{Job: "a", Attempt: "1", Start: 11, Last: 15, Done: true, ClashedOnJob: true},
		{Job: "b", Start: 17, Last: 17},
	}
	if err != nil || !reflect.DeepEqual(runs, want) {
		t.Errorf("got %v (%v), want %v", runs, err, want)
	}
}

func TestReadRefusesDamage(t *testing.T) {
	for _, text := range []string{`{"What":"sta`, `{"What":"done","Job":"a","Pid":1}`} {
		if _, err := Read(strings.NewReader(text)); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}
