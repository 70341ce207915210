-- The fields of a table's descriptor, filled in from its definition. A row is an
-- array of stored texts, with false for NULL. A probe is a row that has only its
-- key columns. Every field that does not apply to a table is left out.

{{define "slot"}}{{.Slot}}{{end}}
{{define "revision"}}{{.Revision}}{{end}}
{{define "width"}}{{.Width}}{{end}}
{{define "span"}}{{.Span}}{{end}}
{{define "primary"}}{{.KeyColumns}}{{end}}
{{define "rows"}}{{.Rows}}{{end}}
{{define "fields"}}{{.FieldNames}}{{end}}
{{define "shapes"}}{{.Shapes}}{{end}}
{{define "held"}}{{.CellColumns}}{{end}}
{{define "auto"}}{{.Auto}}{{end}}
{{define "seq"}}{{.Seq}}{{end}}
{{define "rowids"}}{{.RowIDs}}{{end}}
{{define "rowid"}}{{if .RowIDs}}{{.RowID}}{{end}}{{end}}
{{define "expiry"}}{{.Expiry}}{{end}}
{{define "read"}}{{.Reader}}{{end}}
{{define "spellings"}}{{.Spellings}}{{end}}
{{define "copies"}}{{.Copies}}{{end}}
{{define "stored"}}{{.StoredNames}}{{end}}
{{define "taken"}}{{if ne .Layout "link"}}taken_{{.Layout}}{{end}}{{end}}
{{define "due"}}{{if .Expiry}}is_due{{end}}{{end}}
{{define "evict"}}{{if .Expiry}}find_rival{{end}}{{end}}
{{define "metered"}}{{if .Metered}}true{{end}}{{end}}
{{define "copy"}}{{if .Repeats}}next_copy{{end}}{{end}}
{{define "locks"}}{{.Locks}}{{end}}
{{define "undo"}}{{.Undo}}{{end}}
{{define "compute"}}{{.Compute}}{{end}}

-- These three ask the server, once in a call. `blocked` is set while a foreign key leads to a closed table.
{{define "log"}}{{with .Log}}open_log({{.}}){{end}}{{end}}
{{define "guard"}}{{if .Yields}}call('EXISTS', {{.Locks}}) == 1 and {{if .Owned}}check_locks{{else}}meet_locks{{end}}{{end}}{{end}}
{{define "blocked"}}{{with .Neighbours}}not are_open(CLOSER, {{.}}){{end}}{{end}}

-- Past its `width` columns, up to `span`, a stored row has the table's pending columns.
{{define "fill_pending"}}{{with .FillPending "r"}}function(r) {{.}} end{{end}}{{end}}

-- A faster pack_cells for the log, which gives false for a row with a long cell.
{{define "pack"}}{{if .PacksShort}}function(r) return {{.PackShort "r"}} end{{end}}{{end}}

-- The row's key, or in the columns layout its keys.
{{define "name"}}{{if .RowKey "r"}}function(r) return {{.RowKey "r"}} end{{end}}{{end}}
-- In the columns layout, whether a row has the values that it cannot be without.
{{define "required"}}{{with .Required "r"}}function(r) return {{.}} end{{end}}{{end}}
-- The primary key as sets hold it, and back.
{{define "identify"}}function(r) return {{.ID "r"}} end{{end}}
{{define "parse"}}function(id) {{.ParseID "id"}} end{{end}}
-- The primary key as ##rows holds it, and back.
{{define "place"}}function(r) return {{.Place "r"}} end{{end}}
{{define "unplace"}}function(member) {{.ParsePlace "member"}} end{{end}}
-- The primary key from a member of the index that the script works on.
{{define "locate"}}function(member) {{.Locate "member"}} end{{end}}
-- What all copies of a link table's pair start with, unless its members are just that.
{{define "pair"}}{{if .Pair "r"}}function(r) return {{.Pair "r"}} end{{end}}{{end}}

-- The key that a row has in each unique index, or false.
{{define "uniques"}}{
  {{range .Uniques}}function(r) return {{.Entry "r"}} end,
  {{end}}
}{{end}}

-- What an extent compares of a row: for the primary key, and then for each index.
{{define "entries"}}{
  function(r) return {{.Place "r"}} end,
  {{range .Readable}}function(r) return {{.Compared "r"}} end,
  {{end}}
}{{end}}

-- check_size refuses a row that the index being built cannot hold.
{{define "check_size"}}{{with .Built}}function(t, r)
  if {{.Oversized "r"}} then
    fail_at_row('oversized', t, r, {{.Number}})
  end
end{{end}}{{end}}

-- sync makes the keys hold `new` where they held `old`. Either may be false; if
-- neither is, they have the same primary key. It is the only code that writes rows.
{{define "sync"}}function(t, old, new)
  local r, both = new or old, old and new
  local id = {{.ID "r"}}
  {{if .Listed}}
  if {{if eq .Layout "link"}}true{{else}}not both{{end}} then
    move_member({{.Rows}}, old and {{.Place "old"}}, new and {{.Place "new"}})
  end
  {{end}}
  {{range .Indexes}}
  if not both or {{.Changed}} then
    local was, is = old and {{.Entry "old"}}, {{if .Dropping}}false{{else}}new and {{.Entry "new"}}{{end}}
    {{$.Move .}}
  end
  {{end}}
  {{if .Body}}
  {{if .Expiry}}
  if not both or old.deadline ~= new.deadline then
    move_score({{.Expiry}}, old and old.deadline, new and new.deadline, id)
  end
  {{end}}
  {{if ne .Layout "link"}}
  {{.Writer}}(t, {{.RowKey "r"}}, old, new)
  {{end}}
  {{end}}
end{{end}}

-- refer checks that a written row's parents exist, once no other transaction has them locked.
{{define "refer"}}{{with .Parents}}function(old, new)
  {{range .}}
  if {{.Given "new"}} and (not old or {{.Changed}}) then
    {{if and $.Yields .ParentLocks}}
    if call('EXISTS', {{.ParentLocks}}) == 1 then
      {{if $.Owned}}
      check_parent({{$.Slot}}, {{.ParentLocks}}, {{.ParentID "new"}})
      {{else}}
      fail('locks', {{$.Slot}})
      {{end}}
    end
    {{end}}
    if not {{.ParentExists "new"}} then
      fail('orphan', {{$.Slot}}, {{.Number}}, new)
    end
  end
  {{end}}
end{{end}}{{end}}

-- release deals with the children of a row that is gone or has another key.
{{define "release"}}{{with .Children}}function(old, new)
  {{range .}}
  if {{.Given "old"}} and (not new or {{.Reference "old"}} ~= {{.Reference "new"}}) then
    {{if .Follows}}
    follow({
      parent = {{$.Slot}}, number = {{.Number}}, slot = {{.ChildSlot}}, columns = {{.ChildColumns}},
      action = new and '{{.OnUpdate}}' or '{{.OnDelete}}', values = new and {{.ChildValues "new"}},
      lengths = {{.ChildLengths}}, required = {{.ChildRequired}}, reference = {{.Reference "old"}},
      reference_of = function(r) return {{.ChildReference "r"}} end,
      next_child = function()
        local member = {{.FirstChild "old"}}
        if member then {{.ParseChild "member" "old"}} end
      end,
    }, old)
    {{else}}
    if {{.FirstChild "old"}} then
      fail('restrict', {{$.Slot}}, {{.Number}}, old)
    end
    {{end}}
  end
  {{end}}
end{{end}}{{end}}
