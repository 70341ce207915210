package geosearch

import (
	"context"
	"embed"
	"iter"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
)

// The work of one server call.
const (
	maxCells   = 48
	minMembers = 128
	maxMembers = 2000
)

//go:embed lua
var scripts embed.FS

var readCells = conn.NewReadScript(conn.MustLua(scripts, "lua/read_cells"))

// Hit is a member that a search found.
type Hit struct {
	Member string
	Point  Point
	// Distance is from the area's centre, in metres.
	Distance float64
}

// Search yields the members of the geo set at key that lie in area, nearest
// first and then in byte order. It reads on for as long as the caller takes
// hits; want, the number that the caller expects to take (0 for all), only
// sizes the batches. An error ends the sequence.
//
// A sparse area takes one round trip, which is a snapshot; a dense one takes a
// few. No member is yielded twice, but one that moves meanwhile may be missed.
func Search(ctx context.Context, c *conn.Conn, key string, area Area, want int) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		if err := area.Check(); err != nil {
			yield(Hit{}, err)
			return
		}
		s := search{conn: c, key: key, area: area, budget: maxMembers}
		if 0 < want && want < maxMembers/4 {
			s.budget = max(minMembers, 4*want)
		}
		s.addCell(cell{}, area.level())
		seen := map[string]bool{}
		for len(s.frontier) > 0 {
			if s.frontier[0].isCell {
				if err := s.read(ctx, s.nextCells()); err != nil {
					yield(Hit{}, err)
					return
				}
			} else if hit := s.frontier.take().Hit; !seen[hit.Member] {
				seen[hit.Member] = true
				if !yield(hit, nil) {
					return
				}
			}
		}
	}
}

type search struct {
	conn     *conn.Conn
	key      string
	area     Area
	budget   int
	frontier frontier
}

func (s *search) addCell(c cell, askAt int) {
	if nearest := c.nearest(s.area.centre); s.area.mayTouch(c, nearest) {
		s.frontier.add(&step{Hit: Hit{Distance: nearest}, isCell: true, cell: c, askAt: askAt})
	}
}

// nextCells takes the nearest cells that are ready to be read. It stops early
// once a budget of members lies nearer than the next cell.
func (s *search) nextCells() []*step {
	var cells, members []*step
	for len(s.frontier) > 0 && len(cells) < maxCells && len(members) < s.budget {
		switch next := s.frontier.take(); {
		case !next.isCell:
			members = append(members, next)
		case next.cell.level >= next.askAt:
			cells = append(cells, next)
		default:
			for _, child := range next.cell.children() {
				s.addCell(child, next.askAt)
			}
		}
	}
	for _, member := range members {
		s.frontier.add(member)
	}
	return cells
}

func (s *search) read(ctx context.Context, cells []*step) error {
	if len(cells) == 0 {
		return nil
	}
	args := []string{strconv.Itoa(s.budget)}
	for _, c := range cells {
		from, to := c.cell.scores()
		args = append(args, strconv.FormatUint(from, 10), strconv.FormatUint(to, 10), strconv.Itoa(c.listed), c.Member)
	}
	reply, err := s.conn.Run(ctx, readCells, []string{s.key}, args)
	if err != nil {
		return err
	}
	parts, err := reply.ToArray()
	for i := 0; err == nil && i < len(parts); i++ {
		err = s.absorb(cells[i], parts[i])
	}
	return err
}

// absorb adds a cell's members to the frontier, and the cell again if some of
// them are still unread.
func (s *search) absorb(c *step, reply rueidis.RedisMessage) error {
	pair, err := reply.ToArray()
	if err != nil {
		return err
	}
	left, err := pair[0].AsInt64()
	if err != nil {
		return err
	}
	members, err := pair[1].AsZScores()
	if err != nil {
		return err
	}
	for _, m := range members {
		hit, inside := s.area.Hit(m.Member, uint64(m.Score))
		if inside {
			s.frontier.add(&step{Hit: hit})
		}
		c.Member = m.Member
	}
	if left > 0 {
		c.listed += len(members)
		c.askAt = min(levels, c.cell.level+s.splits(left))
		s.frontier.add(c)
	}
	return nil
}

// splits returns how many levels to descend for a cell of count members. More
// than three at once would waste calls on empty cells around a tight cluster.
func (s *search) splits(count int64) int {
	depth := 0
	for ; depth < 3 && count > int64(s.budget/2); count /= 4 {
		depth++
	}
	return depth
}
