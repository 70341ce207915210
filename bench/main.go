// Bench compares relkey's speed with that of bare Redis commands, hand-written
// code, MariaDB and other libraries, on servers that it starts itself.
// docs/performance.md gives the method and the figures.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// targetCallers is the number of callers at which the targets apply.
	targetCallers = 64
	// minRows leaves every hot row and every pair of tags something to find.
	minRows = 2000
)

// config is what the flags ask for.
type config struct {
	ops, peers     []string
	callers        []int
	rows, grow     int64
	turns          int
	turn           time.Duration
	quick          bool
	json, markdown bool
	profile        string
	// sysbench is the path of a relkey program, if that is to be measured in place of the library.
	sysbench string
}

func main() {
	c, err := parseFlags(os.Args[1:], os.Stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return
	case err != nil:
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	host := newHost()
	defer host.close()
	if c.sysbench != "" {
		compareUnderSysbench(host, os.Stdout, c)
		return
	}
	ok(host, report(os.Stdout, c, run(host, c)))
}

func parseFlags(args []string, usage io.Writer) (c config, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.BoolVar(&c.quick, "quick", false, "end within a minute: short turns, 64 callers only, and no disjoint, baredriver or shop")
	chosen := flags.String("ops", "", "the operations to measure, of "+strings.Join(opNames(ops), ",")+", or shop (default all)")
	peers := flags.String("peers", "", "the peers to compare with, of "+strings.Join(peerNames(), ",")+", or none (default all)")
	callers := flags.String("callers", "", "the numbers of concurrent callers (default 64,1; in the shop 16, or 1 for a scan)")
	flags.Int64Var(&c.rows, "rows", 100_000, "the rows in each table")
	flags.Int64Var(&c.grow, "grow", 0, "also compare relkey with itself at this many `rows`")
	flags.IntVar(&c.turns, "turns", 0, "the turns of each contender (default 11)")
	flags.DurationVar(&c.turn, "turn", 0, "the length of a turn (default 200ms)")
	flags.BoolVar(&c.json, "json", false, "print only one line of JSON for each ratio")
	flags.BoolVar(&c.markdown, "markdown", false, "print the table of docs/performance.md")
	flags.StringVar(&c.profile, "cpuprofile", "", "write the client's CPU profile of the turns to this `file`; best with -peers none")
	flags.StringVar(&c.sysbench, "sysbench", "", "compare only the serve command of this relkey `program` with MariaDB, under sysbench")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	c.fillIn()
	if *callers != "" {
		if c.callers, err = parseCallers(*callers); err != nil {
			return c, err
		}
	}
	if *chosen != "" {
		list := strings.Replace(*chosen, "shop", strings.Join(opNames(shopOps()), ","), 1)
		if c.ops, err = choose("-ops", list, opNames(ops)); err != nil {
			return c, err
		}
	}
	if *peers != "" {
		if c.peers, err = choose("-peers", *peers, append(peerNames(), "none")); err != nil {
			return c, err
		}
	}
	return c, c.check()
}

func (c *config) fillIn() {
	turns, turn := 11, 200*time.Millisecond
	c.ops, c.peers = opNames(ops), peerNames()
	if c.quick {
		turns, turn = 5, 50*time.Millisecond
		// These have no target, and cost seconds.
		c.peers = slices.DeleteFunc(c.peers, func(name string) bool { return name == "baredriver" })
		c.ops = slices.DeleteFunc(opNames(keyOps), func(name string) bool { return name == "disjoint" })
	}
	if c.sysbench != "" {
		turns, turn = 5, 3*time.Second
	}
	if c.turns == 0 {
		c.turns = turns
	}
	if c.turn == 0 {
		c.turn = turn
	}
}

// callersOf lists the numbers of callers with which an operation is timed.
func (c *config) callersOf(o op) []int {
	switch {
	case c.callers != nil:
		return c.callers
	case c.quick || o.table == shopTable:
		return []int{o.callers()}
	}
	return []int{o.callers(), 1}
}

func (c *config) check() error {
	switch {
	case c.rows < minRows:
		return fmt.Errorf("-rows must be at least %d", minRows)
	case c.grow != 0 && c.grow <= c.rows:
		return errors.New("-grow must be more than -rows")
	case c.turns < 0 || c.turn < 0:
		return errors.New("-turns and -turn must be positive")
	case c.json && c.markdown:
		return errors.New("choose one of -json and -markdown")
	}
	return nil
}

func choose(flag, list string, known []string) ([]string, error) {
	chosen := strings.Split(list, ",")
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s: %q is not one of %s", flag, name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

func parseCallers(list string) (callers []int, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > maxCallers {
			return nil, fmt.Errorf("-callers: %q is not a number from 1 to %d", text, maxCallers)
		}
		callers = append(callers, n)
	}
	return callers, nil
}
