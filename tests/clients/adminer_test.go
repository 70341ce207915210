package clients

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// browser fills in Adminer's forms.
type browser struct {
	t      *testing.T
	client http.Client
	home   string
	// seen collects the messages and errors of all pages.
	seen string
}

var (
	token    = regexp.MustCompile(`name=["']token["'] value=["']([^"']+)`)
	messages = regexp.MustCompile(`<(?:div|p) class=['"](?:error|message)['"]>[^<]*`)
	cells    = regexp.MustCompile(`<td id='val[^>]*>(.*?)(?:<td|</tr)`)
	fields   = regexp.MustCompile(`<tr[^>]*><th>(\w+)<td><span[^>]*>([^<]*)`)
)

func (b *browser) read(response *http.Response, err error) string {
	b.t.Helper()
	check(b.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	check(b.t, err)
	for _, message := range messages.FindAllString(string(page), -1) {
		b.seen += message + "\n"
	}
	return string(page)
}

func (b *browser) get(query string) string { return b.read(b.client.Get(b.home + query)) }

func (b *browser) submit(query string, form url.Values) {
	b.t.Helper()
	found := token.FindStringSubmatch(b.get(query))
	if found == nil {
		b.t.Fatalf("%s has no form\n%s", query, b.seen)
	}
	form.Set("token", found[1])
	b.read(b.client.PostForm(b.home+query, form))
}

func (b *browser) note(pattern *regexp.Regexp, query string) {
	b.t.Helper()
	found := pattern.FindAllStringSubmatch(b.get(query), -1)
	if found == nil {
		b.t.Errorf("%s shows nothing\n%s", query, b.seen)
	}
	for _, match := range found {
		b.seen += strings.Join(match[1:], " ") + "\n"
	}
}

func TestAdminer(t *testing.T) {
	adminer := installed(t, "usr/share/adminer/adminer.php")
	compare(t, func(t *testing.T, db target) string {
		_, err := db.open(t).Exec(`CREATE TABLE author (id INT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(20) NOT NULL);
			CREATE TABLE book (id INT PRIMARY KEY, author_id INT, FOREIGN KEY (author_id) REFERENCES author (id));
			INSERT INTO author (name) VALUES ('Austen'), ('鲁迅'); INSERT INTO book VALUES (1, 2)`)
		check(t, err)
		user := "root"
		if db.password == "" {
			// Adminer refuses an account without a password.
			user, db.password = "adminer", password
			const grant = "GRANT ALL ON *.* TO adminer@'%s' IDENTIFIED BY '" + password + "';"
			_, err = target{db.port, "", ""}.open(t).Exec(fmt.Sprintf(grant+grant, "127.0.0.1", "localhost"))
			check(t, err)
		}
		address := "127.0.0.1:" + freePort(t)
		php := db.command(t, "php", "-d", "session.save_path="+t.TempDir(), "-d", "sys_temp_dir="+t.TempDir(), "-S", address, adminer)
		check(t, php.Start())
		t.Cleanup(func() { _ = php.Wait() })
		servertest.Eventually(t, "PHP's start", func() bool {
			socket, err := net.Dial("tcp", address)
			return err == nil && socket.Close() == nil
		})

		server := "127.0.0.1:" + db.port
		b := &browser{t: t, home: "http://" + address + "/?server=" + server + "&username=" + user + "&db=" + db.database}
		b.client.Jar, _ = cookiejar.New(nil)
		b.get("")
		b.read(b.client.PostForm(b.home, url.Values{
			"auth[driver]": {"server"}, "auth[server]": {server}, "auth[username]": {user}, "auth[password]": {db.password},
			"auth[db]": {db.database},
		}))
		b.note(regexp.MustCompile(`id='Table-(\w+)'`), "")
		b.note(fields, "&table=book")
		b.submit("&edit=author&where[id]=1", url.Values{"fields[id]": {"1"}, "fields[name]": {"Brontë"}, "save": {"1"}})
		b.submit("&create=author", url.Values{
			"name": {"author"}, "auto_increment_col": {"1"},
			"fields[1][orig]": {"id"}, "fields[1][field]": {"id"}, "fields[1][type]": {"int"}, "fields[1][length]": {"11"},
			"fields[2][orig]": {"name"}, "fields[2][field]": {"full_name"}, "fields[2][type]": {"varchar"}, "fields[2][length]": {"50"},
			"fields[3][orig]": {""}, "fields[3][field]": {"born"}, "fields[3][type]": {"date"}, "fields[3][null]": {"1"},
		})
		b.note(fields, "&table=author")
		b.note(cells, "&select=author&columns[0][col]=full_name")
		for _, page := range []string{"&select=book", "&indexes=book", "&schema=", "&processlist=", "&variables=", "&status="} {
			b.get(page)
		}
		if strings.Contains(b.seen, "error") || !strings.Contains(b.seen, "born date") || !strings.Contains(b.seen, "Brontë") {
			t.Error(b.seen)
		}
		return b.seen
	})
}
