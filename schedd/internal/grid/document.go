package grid

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// node is a piece of a reply, which is sent as XML or as JSON. In JSON every value is a string, since
// HTCondor holds a job whose reply has a number.
type node struct {
	name, text string
	children   []*node
	// lists names the children that are an array in JSON, even if there is one or none.
	lists []string
	// namespace is for XML's root.
	namespace string
}

func tag(name string, children ...*node) *node { return &node{name: name, children: children} }

func leaf(name string, value any) *node {
	switch v := value.(type) {
	case time.Time:
		value = v.UTC().Format(time.RFC3339)
	case time.Duration:
		value = int64(v.Round(time.Second) / time.Second)
	}
	return &node{name: name, text: fmt.Sprint(value)}
}

func (n *node) add(children ...*node) *node {
	n.children = append(n.children, children...)
	return n
}

func (n *node) listing(names ...string) *node {
	n.lists = names
	return n
}

func (n *node) writeXML(out *bytes.Buffer) {
	out.WriteString("<" + n.name)
	if n.namespace != "" {
		out.WriteString(` xmlns="` + n.namespace + `"`)
	}
	out.WriteByte('>')
	_ = xml.EscapeText(out, []byte(n.text)) // a buffer cannot fail
	for _, child := range n.children {
		child.writeXML(out)
	}
	out.WriteString("</" + n.name + ">")
}

// value returns what stands under the node's name in JSON.
func (n *node) value() any {
	if n.children == nil && n.lists == nil {
		return n.text
	}
	object := map[string]any{}
	for _, name := range n.lists {
		object[name] = []any{}
	}
	for _, child := range n.children {
		if slices.Contains(n.lists, child.name) {
			object[child.name] = append(object[child.name].([]any), child.value())
		} else {
			object[child.name] = child.value()
		}
	}
	return object
}

// reply answers in JSON if the client names that before XML.
func (c *call) reply(code int, root *node) error {
	accept, _, _ := strings.Cut(strings.Join(c.Header.Values("Accept"), ","), "xml")
	if !strings.Contains(accept, "json") {
		return c.replyXML(code, root)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(root.value()); err != nil {
		return err
	}
	return c.send(code, "application/json", out.Bytes())
}

func (c *call) replyXML(code int, root *node) error {
	out := bytes.NewBufferString(xml.Header)
	root.writeXML(out)
	return c.send(code, "text/xml; charset=utf-8", out.Bytes())
}

const plainText = "text/plain; charset=utf-8"

func (c *call) send(code int, kind string, body []byte) error {
	c.label(kind)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(code)
	_, _ = c.w.Write(body) // there is nobody left to tell
	return nil
}

// label keeps a browser from taking a user's text for a page.
func (c *call) label(kind string) {
	c.w.Header().Set("Content-Type", kind)
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
}
