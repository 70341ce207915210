// Package sample has what relkeygen writes for some structs and tables. Its tests compare these
// files with its output, and use them.
package sample

import (
	"database/sql"
	"time"
)

//go:generate go run github.com/relkey/relkey/cmd/relkeygen -type Member

// Level is a type of this package.
type Level int8

// Stamps is embedded.
type Stamps struct {
	Joined time.Time `relkey:",created"`
}

// Address is stored as JSON.
type Address struct {
	City    string `json:"city"`
	Floor   *int
	Phones  []string `json:"phones,omitempty"`
	Secret  string   `json:"-"`
	Forward *Address `json:"forward"`
	Gate    struct {
		Since time.Time `json:"since"`
	} `json:"gate"`
}

// Member has a field of each kind.
type Member struct {
	ID int64 `relkey:"member_id,pk,auto"`
	Stamps
	Level    Level
	Nickname *string `relkey:"nick,was=alias"`
	Age      sql.Null[uint8]
	Tags     []string `relkey:",set"`
	Teams    []int32  `relkey:",set"`
	Scores   []int32
	Photo    []byte
	Address  Address
	Scratch  string `relkey:"-"`
}
