package geo_test

import (
	"context"
	"fmt"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/geo"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	shops, err := geo.New(db, "shops", geo.Options{})
	if err != nil {
		panic(err)
	}
	err = shops.AddMany(ctx, map[string]geo.Point{
		"north":  {Lon: 116.3956, Lat: 39.9299},
		"corner": {Lon: 116.41, Lat: 39.91},
		"east":   {Lon: 116.43, Lat: 39.90},
	})
	if err != nil {
		panic(err)
	}
	here := geo.Point{Lon: 116.40, Lat: 39.90}
	hits, err := shops.Nearest(ctx, geo.Circle(here, 3*geo.Kilometer), 10)
	if err != nil {
		panic(err)
	}
	for _, hit := range hits {
		fmt.Println(hit.Member, hit.Distance)
	}
	// Output:
	// corner 1.402 km
	// east 2.560 km
}
