package index

import "github.com/relkey/relkey/internal/base/schema"

// mirrorKinds are the maintainers of mirrors. No query reads one, so they have no access.
var mirrorKinds = []*maintainer{
	{kind: schema.MirrorHash},
	{kind: schema.MirrorSet},
	{kind: schema.MirrorZSet, checkValue: checkScore},
}
