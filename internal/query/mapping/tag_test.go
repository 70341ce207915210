package mapping

import "testing"

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"ID": "id", "UserID": "user_id", "HTTPCode": "http_code", "TagIDs": "tag_ids", "URLsSeen": "urls_seen",
		"Line2Text": "line2_text", "Last_Seen": "last_seen", "AUser": "a_user", "X名字": "x名字",
	} {
		if got := snakeCase(name); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func TestTypesInTags(t *testing.T) {
	for text, want := range map[string]string{
		"decimal(10, 2)": "DECIMAL(10,2)", "VARCHAR(40)": "VARCHAR(40)", "int unsigned": "INT UNSIGNED", "datetime(3)": "DATETIME(3)",
		"enum(a,'b')": "ENUM('a','b')",
		// These are refused.
		"": "", "null": "", "money": "", "decimal": "", "decimal(1,2,3)": "", "char(-1)": "", "date(1,2)": "", "enum": "", "char(": "",
	} {
		tag, err := parseTag(",type="+text+",index", "c")
		got := ""
		if err == nil && len(tag.indexes) == 1 {
			got = tag.sqlType.String()
		}
		if got != want || (err == nil) == (want == "") {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}
