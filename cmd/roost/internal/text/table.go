package text

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	gap = "  "
	// narrowest is the width below which an elastic column would say nothing.
	narrowest = 10
)

// Column describes one column of a Table.
type Column struct {
	Title string
	// Right aligns the column to the right, for numbers.
	Right bool
	// Elastic lets the column be cut so that the table fits the terminal.
	Elastic bool
	// Max cuts longer cells wherever the table goes. 0 is no limit.
	Max int
}

// Table aligns rows of text by their width on a terminal. A column with nothing in it is left out.
type Table struct {
	columns []Column
	rows    [][]string
}

// NewTable returns an empty table. If no column has a title, it has no heading.
func NewTable(columns ...Column) *Table { return &Table{columns: columns} }

// Add adds a row with a cell for each column. The cells may hold anything.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.columns))
	for i, cell := range cells {
		row[i] = Line(cell)
		if limit := t.columns[i].Max; limit > 0 {
			row[i] = Cut(row[i], limit)
		}
	}
	t.rows = append(t.rows, row)
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// Print writes the table, fitted to a terminal of that width unless the width is 0.
func (t *Table) Print(w io.Writer, width int) {
	widths := t.widths(width)
	titles := make([]string, len(t.columns))
	for i, c := range t.columns {
		titles[i] = c.Title
	}
	if strings.Join(titles, "") != "" {
		t.printRow(w, titles, widths)
	}
	for _, row := range t.rows {
		t.printRow(w, row, widths)
	}
}

// widths takes what is too much from the widest elastic column, a cell at a time.
func (t *Table) widths(limit int) []int {
	widths := make([]int, len(t.columns))
	total := -len(gap)
	for i, c := range t.columns {
		for _, row := range t.rows {
			widths[i] = max(widths[i], Width(row[i]))
		}
		if widths[i] > 0 {
			widths[i] = max(widths[i], Width(c.Title))
			total += widths[i] + len(gap)
		}
	}
	for ; limit > 0 && total > limit; total-- {
		widest := -1
		for i, c := range t.columns {
			if c.Elastic && widths[i] > narrowest && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

func (t *Table) printRow(w io.Writer, row []string, widths []int) {
	var line strings.Builder
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		cell = Cut(cell, widths[i])
		if t.columns[i].Right {
			line.WriteString(strings.Repeat(" ", widths[i]-Width(cell)) + cell)
		} else {
			line.WriteString(Pad(cell, widths[i]))
		}
		line.WriteString(gap)
	}
	_, _ = io.WriteString(w, strings.TrimRight(line.String(), " ")+"\n") // the caller's writer keeps the error
}

// Width returns how many terminal cells s takes. It must have been through Line.
func Width(s string) int {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return uniseg.StringWidth(s)
		}
	}
	return len(s)
}

// Pad fills s up to width cells with spaces.
func Pad(s string, width int) string { return s + strings.Repeat(" ", max(0, width-Width(s))) }

// Cut shortens s to at most width cells, ending it with an ellipsis if anything is lost.
func Cut(s string, width int) string {
	if len(s) <= width || Width(s) <= width {
		return s
	}
	rest, used, state := s, 0, -1
	for {
		_, after, cells, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if used += cells; used >= width {
			return s[:len(s)-len(rest)] + "…"
		}
		rest, state = after, next
	}
}
