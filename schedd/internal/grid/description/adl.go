package description

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/limits"
)

// element is a piece of XML. Clients differ in their prefixes, so it keeps only local names.
type element struct {
	name, text string
	attributes []xml.Attr
	children   []*element
	// source is the whole of it as it was sent.
	source string
}

func (e *element) word() string { return strings.TrimSpace(e.text) }

func truth(word string) bool { return word == "true" || word == "1" }

func (e *element) is(attribute string) bool {
	return slices.ContainsFunc(e.attributes, func(a xml.Attr) bool { return a.Name.Local == attribute && truth(a.Value) })
}

func (e *element) all(name string) []*element {
	return slices.DeleteFunc(slices.Clone(e.children), func(c *element) bool { return c.name != name })
}

// child returns the first child of a name, or an empty element.
func (e *element) child(name string) *element { return append(e.all(name), &element{})[0] }

// readTree reads a document. encoding/xml expands no entity of the document's own, and opens no file.
func readTree(text string) (*element, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	type open struct {
		*element
		start int64
		chars []byte
	}
	stack := []open{{element: &element{}}}
	for {
		start, top := decoder.InputOffset(), &stack[len(stack)-1]
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			if len(top.children) != 1 {
				return nil, errors.New("it must have one root element")
			}
			return top.children[0], nil
		} else if err != nil {
			return nil, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if len(stack) > maxDepth {
				return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
			}
			e := &element{name: t.Name.Local, attributes: t.Attr}
			top.children = append(top.children, e)
			stack = append(stack, open{element: e, start: start})
		case xml.CharData:
			top.chars = append(top.chars, t...)
		case xml.EndElement:
			top.text, top.source = string(top.chars), text[top.start:decoder.InputOffset()]
			stack = stack[:len(stack)-1]
		}
	}
}

func readADL(text string) (drafts []*draft, err error) {
	root, err := readTree(text)
	if err != nil {
		return nil, fmt.Errorf("the description is not well-formed XML: %.200s", err.Error())
	}
	activities := []*element{root}
	if root.name == "ActivityDescriptions" {
		activities = root.children
	}
	for _, activity := range activities {
		if activity.name != "ActivityDescription" {
			return nil, fmt.Errorf("the description is not ADL: it has %.60q in place of ActivityDescription", activity.name)
		}
		drafts = append(drafts, readActivity(activity))
	}
	return drafts, nil
}

func readActivity(activity *element) *draft {
	d := &draft{text: activity.source}
	for _, part := range activity.children {
		for _, e := range part.children {
			switch part.name {
			case "ActivityIdentification": // the rest of it is for people
				if e.name == "Name" {
					d.Name = e.word()
				}
			case "Application":
				d.application(e)
			case "Resources":
				d.resource(e)
			case "DataStaging":
				d.staging(e)
			default:
				d.ignore(part.name)
			}
		}
	}
	// ADL's memory is that of one slot, but HTCondor puts the whole job's there. This prefix is its alone.
	if slices.ContainsFunc(activity.attributes, func(a xml.Attr) bool { return a.Name == xml.Name{Space: "xmlns", Local: "ng-adl"} }) {
		d.MemoryBytes, d.slotMemory = d.slotMemory, 0
	}
	return d
}

// decline refuses an element that the job cannot do without.
func (d *draft) decline(e *element) {
	if e.is("optional") {
		d.ignore(e.name)
	} else {
		d.unsupported(e.name)
	}
}

func (d *draft) seconds(e *element) time.Duration {
	return time.Duration(d.number(e.name, e.text, 0, int64(limits.Duration/time.Second))) * time.Second
}

func (d *draft) application(e *element) {
	switch e.name {
	case "Executable":
		d.Command = []string{e.child("Path").word()}
		for _, argument := range e.all("Argument") {
			d.Command = append(d.Command, argument.text)
		}
		for _, code := range e.all("FailIfExitCodeNotEqualTo") {
			d.SuccessCode = d.number(code.name, code.text, 0, 255)
		}
	case "Input":
		d.Stdin = e.word()
	case "Output":
		d.Stdout = e.word()
	case "Error":
		d.Stderr = e.word()
	case "LoggingDirectory":
		d.LogDir = e.word()
	case "Environment":
		d.variable(e.child("Name").word(), e.child("Value").text)
	case "Priority":
		d.Priority = d.number(e.name, e.text, 1, 100)
	case "ProcessingStartTime":
		d.NotBefore = d.instant(e.name, e.word())
	case "WipeTime":
		d.Keep = d.period(e.name, e.word(), time.Second)
	case "DryRun":
		if e.word() != "no" && e.word() != "false" && e.word() != "0" {
			d.decline(e)
		}
	case "PreExecutable", "PostExecutable", "ExpirationTime":
		d.decline(e)
	default:
		d.ignore(e.name)
	}
}

func (d *draft) resource(e *element) {
	switch e.name {
	case "QueueName":
		d.Queue = e.word()
	case "RuntimeEnvironment":
		runtime := Runtime{Name: e.child("Name").word(), Optional: e.is("optional")}
		if version := e.child("Version").word(); version != "" {
			runtime.Name += "-" + version
		}
		for _, option := range e.all("Option") {
			runtime.Options = append(runtime.Options, option.word())
		}
		d.Runtimes = append(d.Runtimes, runtime)
	case "Coprocessor":
		if e.word() == "CUDA" && !e.is("optional") {
			d.CUDA = true
		} else {
			d.decline(e)
		}
	case "SlotRequirement":
		for _, slots := range e.children {
			switch {
			case slots.name == "NumberOfSlots":
				d.Slots = d.number(slots.name, slots.text, 1, maxSlots)
			case slots.name == "SlotsPerHost" && !slots.is("useNumberOfSlots"):
				d.slotsPerHost = d.number(slots.name, slots.text, 1, maxSlots)
			case slots.name == "ExclusiveExecution" && truth(slots.word()):
				d.decline(slots)
			}
		}
	case "IndividualPhysicalMemory":
		d.slotMemory = d.number(e.name, e.text, 0, maxAmount)
	case "DiskSpaceRequirement":
		d.DiskBytes = d.number(e.name, e.text, 0, maxAmount)
	case "WallTime":
		d.TimeLimit = d.seconds(e)
	case "TotalCPUTime":
		d.cpuTime = d.seconds(e)
	case "ParallelEnvironment":
		d.decline(e)
	default:
		d.ignore(e.name)
	}
}

func (d *draft) staging(e *element) {
	name := e.child("Name").word()
	switch e.name {
	case "InputFile":
		d.Inputs = append(d.Inputs, Input{Name: name, Executable: truth(e.child("IsExecutable").word())})
		for _, source := range e.all("Source") {
			d.noURL(name, source.child("URI").word(), "upload")
		}
	case "OutputFile":
		d.Outputs = append(d.Outputs, name)
		for _, target := range e.all("Target") {
			d.noURL(name, target.child("URI").word(), "fetch")
		}
	case "DelegationID", "ClientDataPush": // no credential is kept, and clients always push
	default:
		d.ignore(e.name)
	}
}
