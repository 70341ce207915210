package weights_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/base/weights"
)

// Key names depend on the tables. Package value compares them with real servers.
func TestTablesArePinned(t *testing.T) {
	for name, want := range map[string]string{
		"gbk_chinese_ci":         "574eacc48fe31313",
		"utf8mb4_0900_ai_ci":     "90c0f9a9873c0b61",
		"utf8mb4_uca1400_ai_ci":  "ecc892fe171df184",
		"utf8mb4_unicode_520_ci": "2f828d4ea6885100",
		"utf8mb4_unicode_ci":     "8a7ebda64e3ac107",
	} {
		if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(weights.Load(name).Text))); got != want {
			t.Errorf("the digest of %s is %s, want %s", name, got, want)
		}
	}
}
