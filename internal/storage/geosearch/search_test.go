package geosearch_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/rueidis"

	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/geosearch"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type point = geosearch.Point

// set is a geo set on a server, and a copy of it here.
type set struct {
	tb     testing.TB
	conn   *conn.Conn
	key    string
	points map[string]point
}

func newSet(tb testing.TB, url string) *set {
	tb.Helper()
	c, err := conn.Open(tb.Context(), url, conn.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = c.Close() })
	return &set{tb: tb, conn: c, key: servertest.Namespace(tb), points: map[string]point{}}
}

func (s *set) do(command string, args ...any) *rueidis.RedisMessage {
	s.tb.Helper()
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	reply, err := s.conn.Write(s.tb.Context(), s.conn.B().Arbitrary(command).Keys(s.key).Args(words...).Build())
	if err != nil {
		s.tb.Fatal(err)
	}
	return &reply
}

// scatter adds n points up to spread degrees from centre.
func (s *set) scatter(r *rand.Rand, n int, centre point, spread float64) {
	var args []any
	for i := range n {
		p := near(r, centre, spread)
		member := "m" + strconv.Itoa(len(s.points))
		s.points[member] = geosearch.At(p.Score())
		if args = append(args, p.Score(), member); len(args) == 2000 || i == n-1 {
			s.do("ZADD", args...)
			args = nil
		}
	}
}

func near(r *rand.Rand, centre point, spread float64) point {
	lat := centre.Lat + spread*(2*r.Float64()-1)
	return point{
		Lon: math.Remainder(centre.Lon+spread*(2*r.Float64()-1), 360),
		Lat: max(-geosearch.MaxLatitude, min(geosearch.MaxLatitude, lat)),
	}
}

// search returns the first want hits, or all for 0, and the round trips taken.
func (s *set) search(area geosearch.Area, want int) (members []string, trips int) {
	s.tb.Helper()
	ctx, trace := conn.WithTrace(s.tb.Context())
	for hit, err := range geosearch.Search(ctx, s.conn, s.key, area, want) {
		if err != nil {
			s.tb.Fatal(err)
		}
		if members = append(members, hit.Member); len(members) == want {
			break
		}
	}
	return members, trace.RoundTrips()
}

// scan is search by looking at every point.
func (s *set) scan(centre point, area geosearch.Area, want int) []string {
	var members []string
	distance := map[string]float64{}
	for member, p := range s.points {
		if area.Contains(p) {
			members, distance[member] = append(members, member), geosearch.Distance(centre, p)
		}
	}
	slices.SortFunc(members, func(a, b string) int { return cmp.Or(cmp.Compare(distance[a], distance[b]), cmp.Compare(a, b)) })
	if want > 0 {
		return members[:min(want, len(members))]
	}
	return members
}

func TestSearchAgreesWithAScan(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		s, r := newSet(t, url), rand.New(rand.NewPCG(1, 2))
		n, rounds := 700, 200
		if s.conn.Embedded() {
			n, rounds = 50, 20
		}
		places := []point{{116.4, 39.9}, {180, 0}, {0, 0}, {-179.999, 85.05}, {30, -85}}
		for _, place := range places {
			s.scatter(r, n, place, 0.01)
		}
		s.scatter(r, n, point{}, 180)
		s.scatter(r, n, places[0], 0)
		for range rounds {
			centre := near(r, places[r.IntN(len(places))], []float64{0, 0.02, 180}[r.IntN(3)])
			if r.IntN(10) == 0 {
				centre.Lat = math.Copysign(90, centre.Lat)
			}
			size := func() float64 { return math.Pow(10, 8*r.Float64()-0.3) }
			area := []geosearch.Area{
				geosearch.Circle(centre, size()), geosearch.Box(centre, size(), size()), geosearch.Circle(centre, math.Inf(1)),
			}[r.IntN(3)]
			want := []int{1, 10, 300, 0}[r.IntN(4)]
			got, _ := s.search(area, want)
			if expected := s.scan(centre, area, want); !slices.Equal(got, expected) {
				t.Fatalf("%+v, want %d: %d hits differ from the %d of a scan", area, want, len(got), len(expected))
			}
		}
	})
}

func TestAnswersAreThoseOfRedis(t *testing.T) {
	s, r := newSet(t, servertest.Redis(t)), rand.New(rand.NewPCG(3, 4))
	for i := range 1000 {
		p := near(r, point{10, 60}, 3)
		s.do("GEOADD", p.Lon, p.Lat, i)
		if score, _ := s.do("ZSCORE", i).AsFloat64(); uint64(score) != p.Score() {
			t.Fatalf("%v has the score %d, and %v in Redis", p, p.Score(), score)
		}
	}
	for range 30 {
		c, a, b := near(r, point{10, 60}, 2), 3e5*r.Float64(), 3e5*r.Float64()
		for area, shape := range map[geosearch.Area][]any{
			geosearch.Circle(c, a): {"BYRADIUS", a},
			geosearch.Box(c, a, b): {"BYBOX", a, b},
		} {
			want, _ := s.do("GEOSEARCH", slices.Concat([]any{"FROMLONLAT", c.Lon, c.Lat}, shape, []any{"m", "ASC"})...).AsStrSlice()
			if got, _ := s.search(area, 0); !slices.Equal(got, want) {
				t.Fatalf("%+v: got %v, GEOSEARCH gives %v", area, got, want)
			}
		}
	}
}

func TestCornersOfTheMapAreFound(t *testing.T) {
	s := newSet(t, servertest.Redis(t))
	for _, lon := range []float64{-180, 0, 180} {
		for _, lat := range []float64{-geosearch.MaxLatitude, 0, geosearch.MaxLatitude} {
			p := point{lon, lat}
			stored := geosearch.At(p.Score())
			s.do("GEOADD", stored.Lon, stored.Lat, "edge")
			if got, _ := s.search(geosearch.Circle(p, 0.5), 0); p.Check() != nil || len(got) != 1 {
				t.Errorf("%v: found %v, check says %v", p, got, p.Check())
			}
		}
	}
}

func TestDenseDataTakesFewBoundedCalls(t *testing.T) {
	s, r := newSet(t, servertest.Redis(t)), rand.New(rand.NewPCG(5, 6))
	centre := point{116.4, 39.9}
	s.scatter(r, 20, centre, 0.01)
	s.search(geosearch.Circle(centre, 1), 1) // Loads the script.
	if _, trips := s.search(geosearch.Circle(centre, 3000), 10); trips != 1 {
		t.Errorf("a sparse area took %d round trips", trips)
	}
	s.scatter(r, 40_000, centre, 0.02)
	s.scatter(r, 10_000, point{10, 10}, 0)
	for name, c := range map[string]point{"inside a cluster": centre, "far from a cluster": {100, 30}, "near a pile": {10.1, 10}} {
		area := geosearch.Circle(c, math.Inf(1))
		got, trips := s.search(area, 10)
		t.Log(name, trips)
		if !slices.Equal(got, s.scan(c, area, 10)) || trips > 12 {
			t.Errorf("%s: %v in %d round trips", name, got, trips)
		}
	}
	if _, trips := s.search(geosearch.Circle(centre, 1e4), 0); trips < 20 {
		t.Errorf("40,000 members came in only %d calls", trips)
	}
}

func TestAMemberThatMovesIsYieldedOnce(t *testing.T) {
	s, r := newSet(t, servertest.Redis(t)), rand.New(rand.NewPCG(7, 8))
	s.scatter(r, 1000, point{}, 1)
	seen := map[string]int{}
	for hit, err := range geosearch.Search(t.Context(), s.conn, s.key, geosearch.Circle(point{}, math.Inf(1)), 1) {
		if err != nil {
			t.Fatal(err)
		}
		if seen[hit.Member]++; seen[hit.Member] > 1 {
			t.Fatalf("%s came twice", hit.Member)
		}
		s.do("ZADD", point{1.5, 1.5}.Score(), hit.Member)
	}
	if len(seen) != 1000 {
		t.Errorf("saw %d of 1000", len(seen))
	}
}

func TestChecksNameTheArgument(t *testing.T) {
	for want, err := range map[string]error{
		"latitude 91":   geosearch.Circle(point{0, 91}, 1).Check(),
		"latitude 86":   point{0, 86}.Check(),
		"swapped":       point{39.9, 116.4}.Check(),
		"longitude NaN": point{math.NaN(), 0}.Check(),
		"radius":        geosearch.Circle(point{}, math.NaN()).Check(),
		"height":        geosearch.Box(point{}, 1, -1).Check(),
	} {
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}

// BenchmarkNearest finds the ten nearest of 500,000 points that all lie within
// the radius.
func BenchmarkNearest(b *testing.B) {
	s, centre := newSet(b, servertest.StartRedis(b).URL), point{116.4, 39.9}
	s.scatter(rand.New(rand.NewPCG(9, 10)), 500_000, centre, 0.02)
	area := geosearch.Circle(centre, 3000)
	want := s.scan(centre, area, 10)
	b.Run("Search", func(b *testing.B) {
		for b.Loop() {
			got, trips := s.search(area, 10)
			if !slices.Equal(got, want) {
				b.Fatalf("got %v, want %v", got, want)
			}
			b.ReportMetric(float64(trips), "trips/op")
		}
	})
	b.Run("GEOSEARCH", func(b *testing.B) {
		for b.Loop() {
			s.do("GEOSEARCH", "FROMLONLAT", centre.Lon, centre.Lat, "BYRADIUS", 3, "km", "ASC", "COUNT", 10)
		}
	})
}
