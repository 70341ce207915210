package mapping

import "github.com/relkey/relkey/internal/base/schema"

// retentionChanges returns the change that lets the table's log keep what is declared, if one is due.
func (d *Declaration) retentionChanges(def *schema.Definition) []Change {
	wants := d.Options
	if def.Options.Retention >= wants.Retention && def.Options.RetentionBytes >= wants.RetentionBytes {
		return nil
	}
	return []Change{d.lack(nil, "its change log keeps less than WithRetention asks", func(def *schema.Definition) error {
		def.Options.Retention = max(def.Options.Retention, wants.Retention)
		def.Options.RetentionBytes = max(def.Options.RetentionBytes, wants.RetentionBytes)
		return nil
	})}
}
