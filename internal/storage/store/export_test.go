package store

import (
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/script"
)

// As a table's comment, these give it a feature that no fast path has heard of. The second
// spares a staged copy, and so turns off a Mover but not a Filler.
const (
	UnknownFeature       = "has an unknown feature"
	UnknownOncePublished = "has an unknown feature once published"
)

func init() {
	featuresOf = func(k *keys.Table) script.Features {
		t := k.Table()
		if t.Def.Comment == UnknownFeature || t.Def.Comment == UnknownOncePublished && t.Stage == "" {
			return append(script.FeaturesOf(k), "time travel")
		}
		return script.FeaturesOf(k)
	}
}
