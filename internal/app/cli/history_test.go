package cli

import "testing"

func TestOneLineKeepsTheMeaning(t *testing.T) {
	if got, want := oneLine("SELECT a>=1, -- why\n  'x\ny', '\\\\\n' # end"), `SELECT a>=1, 'x\ny', '\\\n'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
