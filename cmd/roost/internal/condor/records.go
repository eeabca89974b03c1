package condor

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/classad"
)

type attribute struct {
	name string
	expr classad.Expr
}

// sorted returns the attributes by name: all of them, or those in a list of lower-case names.
func sorted(all iter.Seq2[string, classad.Expr], only []string) (list []attribute) {
	for name, e := range all {
		if len(only) == 0 || slices.Contains(only, strings.ToLower(name)) {
			list = append(list, attribute{name, e})
		}
	}
	slices.SortFunc(list, func(a, b attribute) int { return cmp.Compare(strings.ToLower(a.name), strings.ToLower(b.name)) })
	return list
}

// form is a way to write whole ads.
type form struct {
	opening, between, closing string
	ad                        func([]attribute) string
}

// forms are by their names after "-long:".
var forms = map[string]*form{
	"long":  {ad: longAd},
	"new":   {"{\n", ",\n", "}\n", newAd},
	"json":  {"[\n", ",\n", "]\n", func(ad []attribute) string { return jsonAd(ad, "\n", "  ") + "\n" }},
	"jsonl": {ad: func(ad []attribute) string { return jsonAd(ad, "", "") + "\n" }},
	"xml":   {"<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n", "", "</classads>\n", func(ad []attribute) string { return xmlAd(ad) + "\n" }},
}

func longAd(ad []attribute) string {
	var b strings.Builder
	for _, a := range ad {
		b.WriteString(text.Line(a.name) + " = " + source(a.expr) + "\n")
	}
	return b.String() + "\n"
}

func newAd(ad []attribute) string {
	var r classad.Record
	for _, a := range ad {
		r.Set(a.name, a.expr)
	}
	return text.Line(r.String()) + "\n"
}

// data returns the value of an expression that is data and no formula: a constant, list or nested ad.
func data(e classad.Expr) (classad.Value, bool) {
	if v, ok := classad.Constant(e); ok {
		return v, true
	}
	s := e.String()
	if ends := s[:1] + s[len(s)-1:]; ends != "{}" && ends != "[]" || len(classad.References(e)) > 0 {
		return classad.Value{}, false
	}
	v := classad.Env{}.Eval(e)
	return v, v.Type() == "list" || v.Type() == "classad"
}

// jsonAd starts each line with margin, and what is nested with step besides.
func jsonAd(ad []attribute, margin, step string) string {
	members := make([]string, len(ad))
	for i, a := range ad {
		members[i] = jsonString(a.name) + ": " + jsonValue(a.expr, margin+step, step)
	}
	return jsonGroup("{", members, "}", margin, step)
}

func jsonGroup(opening string, members []string, closing, margin, step string) string {
	if len(members) == 0 {
		return opening + closing
	}
	return opening + margin + step + strings.Join(members, ","+margin+step) + margin + closing
}

func jsonValue(e classad.Expr, margin, step string) string {
	if v, ok := data(e); ok {
		switch v.Type() {
		case "undefined":
			return "null"
		case "boolean", "integer":
			return v.String()
		case "real":
			if s, finite := realText(v); finite {
				return s
			}
		case "string":
			s, _ := v.AsString()
			return jsonString(s)
		case "list":
			var members []string
			items, _ := v.AsList()
			for _, item := range items {
				members = append(members, jsonValue(classad.Literal(item), margin+step, step))
			}
			return jsonGroup("[", members, "]", margin, step)
		case "classad":
			nested, _ := v.AsAd()
			return jsonAd(sorted(nested, nil), margin, step)
		}
	}
	// The escaped slashes are what tells an expression from a string that looks like one.
	s := jsonString(e.String())
	return `"\/Expr(` + s[1:len(s)-1] + `)\/"`
}

func jsonString(s string) string { return string(text.AppendJSONString(nil, s)) }

func xmlAd(ad []attribute) string {
	var b strings.Builder
	for _, a := range ad {
		fmt.Fprintf(&b, "    <a n=\"%s\">%s</a>\n", xmlText(a.name), xmlValue(a.expr))
	}
	return "<c>\n" + b.String() + "</c>"
}

func xmlValue(e classad.Expr) string {
	if v, ok := data(e); ok {
		switch v.Type() {
		case "undefined":
			return "<un/>"
		case "error":
			return "<er/>"
		case "boolean":
			return `<b v="` + v.String()[:1] + `"/>`
		case "integer":
			return "<i>" + v.String() + "</i>"
		case "real":
			r, _ := v.AsReal()
			return "<r>" + strconv.FormatFloat(r, 'E', 15, 64) + "</r>"
		case "string":
			s, _ := v.AsString()
			return "<s>" + xmlText(s) + "</s>"
		case "list":
			var b strings.Builder
			items, _ := v.AsList()
			for _, item := range items {
				b.WriteString(xmlValue(classad.Literal(item)))
			}
			return "<l>" + b.String() + "</l>"
		case "classad":
			nested, _ := v.AsAd()
			return xmlAd(sorted(nested, nil))
		}
	}
	return "<e>" + xmlText(e.String()) + "</e>"
}

func xmlText(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text.Line(s))) // a Builder takes all
	return b.String()
}
