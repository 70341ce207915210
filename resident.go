package relkey

import "github.com/relkey/relkey/internal/core"

// WithResidentMemory bounds the bytes of the tables that the process keeps in memory because queries read them
// often. Such rows are checked against the server before every query, and so are never stale. 0 keeps none.
// The default is an eighth of the memory that the process may use, and at most 1 GiB.
func WithResidentMemory(bytes int) Option {
	return Option{func(o *core.Options) { o.Resident = core.ResidentMemory(o.Resident, int64(bytes)) }}
}

// WithResidentAdopted lets adopted tables be kept in memory too. It is for when no other program
// writes their keys any more, since queries would not see such writes.
func WithResidentAdopted() Option {
	return Option{func(o *core.Options) { o.Resident.Adopted = true }}
}

// ResidentMemory returns the bytes that resident rows take now; see [WithResidentMemory].
func (db *DB) ResidentMemory() int64 {
	if db == nil || (*core.DB)(db).Conn() == nil {
		return 0
	}
	return (*core.DB)(db).Resident().Budget().Used()
}
