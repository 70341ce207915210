package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

func report(w io.Writer, c config, contests []contest) error {
	var text bytes.Buffer
	switch {
	case c.json:
		writeJSON(&text, contests)
	case c.markdown:
		writeMarkdown(&text, contests)
	default:
		writeTable(&text, contests)
	}
	_, err := text.WriteTo(w)
	return err
}

// writeJSON names the callers only where they are not those of the targets.
func writeJSON(w *bytes.Buffer, contests []contest) {
	for _, c := range contests {
		for _, r := range c.results[1:] {
			fmt.Fprintf(w, `{"op":%q,"peer":%q,"ratio":%.2f`, c.op.name, r.peer.name, c.ratio(r).median)
			if c.op.timed() && c.callers != c.op.callers() {
				fmt.Fprintf(w, `,"callers":%d`, c.callers)
			}
			w.WriteString("}\n")
		}
	}
}

// writeTable has a line for every way. Only a peer's fastest is held to the target.
func writeTable(w *bytes.Buffer, contests []contest) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "op\tcallers\tcontender\tcalls/s\tp99 µs\tallocs\tclient µs\tserver µs\tratio\tquartiles\ttarget")
	for _, c := range contests {
		for i, r := range c.results {
			target, missed := c.verdict(r)
			if missed {
				target += " missed"
			}
			fmt.Fprintln(table, c.line(r, i > 0)+target)
			for _, slower := range r.slower {
				fmt.Fprintln(table, c.line(slower, i > 0))
			}
		}
	}
}

// line has the cells before the target.
func (c contest) line(r *result, compared bool) string {
	line := fmt.Sprintf("%s\t%s\t%s\t%s", c.op.name, figure(float64(c.callers)), r.label(), c.amount(r))
	if speed, cost := r.speed(), r.cost(); c.op.name == memoryOp {
		line += "\t\t\t\t\t"
	} else {
		line += fmt.Sprintf(" ±%.0f%%\t%s\t%.1f\t%.2f\t%.2f\t", 50*(speed.high-speed.low)/speed.median,
			figure(cost.p99), cost.allocations, cost.clientCPU, cost.serverCPU)
	}
	if !compared {
		return line + "\t\t"
	}
	ratio := c.ratio(r)
	return line + fmt.Sprintf("%.2f\t%.2f–%.2f\t", ratio.median, ratio.low, ratio.high)
}

// writeMarkdown gives a row to each operation and peer, with the ratio at one
// caller beside the first. A ratio that misses its target is in bold.
func writeMarkdown(w *bytes.Buffer, contests []contest) {
	w.WriteString("| op | relkey | peer | its figure | ratio | target | ratio, 1 caller |\n|---|--:|---|--:|--:|--:|--:|\n")
	for i, c := range contests {
		if i > 0 && contests[i-1].op.name == c.op.name {
			continue
		}
		head := "`" + c.op.name + "` | " + c.amount(c.results[0])
		for j, r := range c.results[1:] {
			ratio, alone := fmt.Sprintf("%.2f", c.ratio(r).median), ""
			target, missed := c.verdict(r)
			if missed {
				ratio = "**" + ratio + "**"
			}
			for _, other := range contests {
				if other.op.name == c.op.name && other.callers == 1 {
					alone = fmt.Sprintf("%.2f", other.ratio(other.results[j+1]).median)
				}
			}
			fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s |\n", head, r.label(), c.amount(r), ratio, target, alone)
			head = "|"
		}
	}
}

// amount spells calls or rows a second, or bytes a row.
func (c contest) amount(r *result) string {
	if c.op.name == memoryOp {
		return figure(r.bytesPerRow) + " B"
	}
	return figure(r.speed().median)
}

// verdict spells the target against a peer, and tells whether the printed ratio misses it.
func (c contest) verdict(r *result) (text string, missed bool) {
	ratio := math.Round(c.ratio(r).median*100) / 100
	switch target, atMost := c.target(r); {
	case target == 0:
		return "", false
	case atMost:
		return fmt.Sprint("≤ ", target), ratio > target
	default:
		return fmt.Sprint("≥ ", target), ratio < target
	}
}

// figure keeps three digits. It spells zero, which means "not measured", as a dash.
func figure(f float64) string {
	if f == 0 {
		return "-"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', 3, 64), 64)
	return humanize.Commaf(rounded)
}
