package cli

import (
	"path/filepath"
	"testing"
)

func TestACommandLineNamesTheSameDataAndNoPassword(t *testing.T) {
	file, err := filepath.Abs("a.resp")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ url, namespace, want string }{
		{"redis://localhost:6379/2", "", "relkey --url redis://localhost:6379/2"},
		{"redis://app:hunter2@h", "Ann's shop", `relkey --url redis://app:PASSWORD@h --namespace 'Ann'\''s shop'`},
		{"redis://h?master_set=m&sentinel_password=hunter2", "", "relkey --url 'redis://h?master_set=m&sentinel_password=PASSWORD'"},
		{"file:a.resp", "n", "relkey --url " + shellWord("file:"+file) + " --namespace n"},
	} {
		t.Setenv("RELKEY_URL", c.url)
		t.Setenv("RELKEY_NAMESPACE", c.namespace)
		a := &app{}
		if got := a.commandLine(a.rootCommand()); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
