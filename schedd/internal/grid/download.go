package grid

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/roost-sched/roost/schedd/internal/grid/description"
	"github.com/roost-sched/roost/schedd/internal/grid/sandbox"
)

// file returns the job that the path names, and the name within its sandbox.
func (s *Service) file(c *call) (*job, string, error) {
	j, err := s.job(c)
	if err != nil {
		return nil, "", err
	}
	name, err := description.Local(cmp.Or(c.PathValue("name"), "."))
	if err != nil {
		return nil, "", refuse(http.StatusBadRequest, "%v", err)
	}
	return j, name, nil
}

// stat is file for something that must be there.
func (s *Service) stat(c *call) (r *record, name string, info fs.FileInfo, err error) {
	j, name, err := s.file(c)
	if err != nil {
		return nil, "", nil, err
	}
	r = j.record()
	if info, err = r.Sandbox.Stat(name); err != nil {
		return nil, "", nil, unreadable(name, err)
	}
	return r, name, info, nil
}

// unreadable does not say what a link leads to.
func unreadable(name string, err error) error {
	switch {
	case errors.Is(err, sandbox.ErrTooMany):
		return refuse(http.StatusForbidden, "%v", err)
	case errors.Is(err, fs.ErrPermission):
		return refuse(http.StatusForbidden, "the job's account may not read %.100q", name)
	default:
		return refuse(http.StatusNotFound, "the job's directory has no file or directory %.100q", name)
	}
}

// listed reports whether a listing shows a name. arcget fetches all that is listed, so once a job has
// ended that is its outputs, what they hold, and the directories on the way to them.
func (r *record) listed(name string) bool {
	within := func(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }
	return r.Outcome == nil || slices.ContainsFunc(r.Outputs, func(output string) bool {
		return output == description.Everything || within(name, output) || within(output, name)
	})
}

func (r *record) list(dir string) ([]fs.FileInfo, error) {
	entries, err := r.Sandbox.List(dir)
	if err != nil {
		return nil, unreadable(dir, err)
	}
	entries = slices.DeleteFunc(entries, func(entry fs.FileInfo) bool {
		name, err := description.Local(path.Join(dir, entry.Name())) // or else it could not be asked for
		return err != nil || !r.listed(name)
	})
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// download sends a file, or the names in a directory.
func (s *Service) download(c *call) error {
	r, name, info, err := s.stat(c)
	if err != nil {
		return err
	}
	if info.IsDir() {
		entries, err := r.list(name)
		if err != nil {
			return err
		}
		list := tag("list").listing("file", "dir")
		for _, entry := range entries {
			list.add(leaf(map[bool]string{false: "file", true: "dir"}[entry.IsDir()], entry.Name()))
		}
		return c.reply(http.StatusOK, list)
	}
	file, err := r.Sandbox.Open(name)
	if err != nil {
		return unreadable(name, err)
	}
	defer file.Close()
	if strings.Contains(c.Header.Get("Range"), ",") { // ServeContent would read those on a goroutine that outlives it
		c.Header.Del("Range")
	}
	c.label("application/octet-stream")
	http.ServeContent(c.w, c.Request, "", info.ModTime(), struct {
		io.Reader
		io.Seeker
	}{pace(c.w, file), file})
	return nil
}

// describeFiles answers WebDAV's PROPFIND, with the same properties whichever are asked for.
func (s *Service) describeFiles(c *call) error {
	r, name, info, err := s.stat(c)
	if err != nil {
		return err
	}
	list := &node{name: "multistatus", namespace: "DAV:"}
	list.add(c.describeFile(c.URL.Path, info))
	if info.IsDir() && c.Header.Get("Depth") != "0" {
		entries, err := r.list(name)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			list.add(c.describeFile(path.Join(c.URL.Path, entry.Name()), entry))
		}
	}
	return c.replyXML(http.StatusMultiStatus, list)
}

func (c *call) describeFile(at string, info fs.FileInfo) *node {
	kind := tag("resourcetype")
	if at = path.Clean(at); info.IsDir() {
		at += "/" // arcget goes by this
		kind.add(tag("collection"))
	}
	// ARC takes an href for a plain path and escapes it itself. If it is escaped already, ARC 7 passes
	// over the file that it then cannot find, and cleans the job.
	if c.UserAgent() != "ARC" {
		at = (&url.URL{Path: at}).EscapedPath()
	}
	properties := tag("prop", kind, leaf("getcontentlength", info.Size()), leaf("getlastmodified", info.ModTime().UTC().Format(http.TimeFormat)))
	return tag("response", leaf("href", at), tag("propstat", properties, leaf("status", "HTTP/1.1 200 OK")))
}
