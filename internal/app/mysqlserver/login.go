package mysqlserver

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/sql/frontend"
)

const (
	// maxLoginPacket leaves room for a client's attributes.
	maxLoginPacket = 64 << 10
	scrambleSize   = 20
	// versionPrefix is what MariaDB 10 puts before its version, and its clients take off.
	versionPrefix = "5.5.5-"

	// offered lacks CLIENT_LONG_PASSWORD, by which clients tell MySQL from MariaDB.
	offered = mysql.CLIENT_FOUND_ROWS | mysql.CLIENT_LONG_FLAG | mysql.CLIENT_CONNECT_WITH_DB |
		mysql.CLIENT_LOCAL_FILES | mysql.CLIENT_IGNORE_SPACE | mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_INTERACTIVE |
		mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_MULTI_STATEMENTS |
		mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS | mysql.CLIENT_PLUGIN_AUTH |
		mysql.CLIENT_CONNECT_ATTRS | mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA | mysql.CLIENT_SESSION_TRACK
)

// proofs compute, for each way to log in, what a client that knows the password answers.
var proofs = map[string]func(scramble, password []byte) []byte{
	mysql.AUTH_NATIVE_PASSWORD:       mysql.CalcNativePassword,
	mysql.AUTH_CACHING_SHA2_PASSWORD: mysql.CalcCachingSha2Password,
}

// credentials are what a client says of itself, at the start or in COM_CHANGE_USER.
type credentials struct {
	user, database, plugin string
	collation              uint16
	// proof answers scramble.
	proof, scramble []byte
}

// newScramble returns a challenge. It is text, since some clients stop at a zero byte.
func newScramble() []byte { return []byte(rand.Text()[:scrambleSize]) }

// login greets the client, and starts its session if it knows the password.
func (c *conn) login() error {
	timeout := time.AfterFunc(c.server.options.LoginTimeout, c.close)
	defer timeout.Stop()
	scramble := newScramble()
	if err := c.wire.send(c.greeting(scramble)); err != nil {
		return err
	}
	packet, err := c.readLogin()
	if err != nil {
		return err
	}
	capabilities, who, err := parseLogin(packet)
	if err != nil {
		return err
	}
	c.capabilities, who.scramble = capabilities&offered, scramble
	return c.admit(who)
}

func (c *conn) greeting(scramble []byte) []byte {
	capabilities := offered
	if c.server.options.TLS != nil {
		capabilities |= mysql.CLIENT_SSL
	}
	b := append([]byte{mysql.ClassicProtocolVersion}, versionPrefix+frontend.ServerVersion+"\x00"...)
	b = binary.LittleEndian.AppendUint32(b, c.id)
	b = append(b, scramble[:8]...)
	b = append(b, 0)
	b = binary.LittleEndian.AppendUint16(b, uint16(capabilities))
	b = append(b, byte(utf8mb4.ID))
	b = binary.LittleEndian.AppendUint16(b, mysql.SERVER_STATUS_AUTOCOMMIT)
	b = binary.LittleEndian.AppendUint16(b, uint16(capabilities>>16))
	b = append(b, scrambleSize+1)
	b = append(b, make([]byte, 10)...)
	b = append(b, scramble[8:]...)
	return append(b, "\x00"+mysql.AUTH_NATIVE_PASSWORD+"\x00"...)
}

// readLogin reads the answer to the greeting, after starting TLS if the client asks for it.
func (c *conn) readLogin() ([]byte, error) {
	packet, err := c.wire.read(maxLoginPacket)
	if err != nil {
		return nil, err
	}
	head := payload{rest: packet}
	options := &c.server.options
	switch wantsTLS := uint32(head.integer(4))&mysql.CLIENT_SSL != 0; {
	case wantsTLS && options.TLS == nil:
		return nil, errBadHandshake
	case wantsTLS:
		c.wire = c.wire.encrypted(options.TLS)
		return c.wire.read(maxLoginPacket)
	case options.RequireTLS:
		return nil, errPlaintext
	}
	return packet, nil
}

func parseLogin(packet []byte) (capabilities uint32, who credentials, err error) {
	p := payload{rest: packet}
	capabilities = uint32(p.integer(4))
	p.bytes(4) // The largest packet that the client takes.
	who.collation = uint16(p.integer(1))
	p.bytes(23) // Reserved.
	who.user = p.terminated()
	if capabilities&mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA != 0 {
		who.proof = p.counted()
	} else {
		who.proof = p.bytes(p.integer(1))
	}
	if capabilities&mysql.CLIENT_CONNECT_WITH_DB != 0 {
		who.database = p.terminated()
	}
	who.plugin = mysql.AUTH_NATIVE_PASSWORD
	if capabilities&mysql.CLIENT_PLUGIN_AUTH != 0 {
		who.plugin = p.terminated()
	}
	if p.short || capabilities&mysql.CLIENT_PROTOCOL_41 == 0 {
		return 0, who, errBadHandshake
	}
	return capabilities, who, nil
}

// changeUser logs in again on the same connection. Any failure ends it.
func (c *conn) changeUser(p *payload) error {
	timeout := time.AfterFunc(c.server.options.LoginTimeout, c.close)
	defer timeout.Stop()
	c.stopWatching()
	who := credentials{user: p.terminated(), collation: c.collation, scramble: c.scramble}
	who.proof = p.bytes(p.integer(1))
	who.database = p.terminated()
	if len(p.rest) > 0 {
		who.collation = uint16(p.integer(2))
	}
	who.plugin = mysql.AUTH_NATIVE_PASSWORD
	if c.can(mysql.CLIENT_PLUGIN_AUTH) {
		// Clients disagree on which scramble their proof is for, so they get a new one.
		who.plugin, who.proof = p.terminated(), nil
	}
	if p.short {
		return fatal(errMalformed)
	}
	return fatal(c.admit(who))
}

// admit checks the password and starts a new session.
func (c *conn) admit(who credentials) error {
	if err := c.authenticate(&who); err != nil {
		return err
	}
	c.collation, c.scramble = who.collation, who.scramble
	database, err := charsetOf(who.collation).Decode(who.database)
	if err != nil {
		return err
	}
	if err := c.startSession(database); err != nil {
		return err
	}
	return c.writeOK(&frontend.Result{}, 0)
}

func (c *conn) authenticate(who *credentials) error {
	if proofs[who.plugin] == nil {
		who.plugin, who.proof = mysql.AUTH_NATIVE_PASSWORD, nil
	}
	if len(who.proof) == 0 && c.can(mysql.CLIENT_PLUGIN_AUTH) {
		if err := c.challenge(who); err != nil {
			return err
		}
	}
	options := &c.server.options
	expected := proofs[who.plugin](who.scramble, []byte(options.Password))
	if subtle.ConstantTimeCompare(who.proof, expected) != 1 || who.user != options.User {
		host, _, _ := net.SplitHostPort(c.socket.RemoteAddr().String())
		return accessDenied(who.user, host, len(who.proof) > 0)
	}
	if who.plugin == mysql.AUTH_CACHING_SHA2_PASSWORD {
		// The server knows the password itself, so the client never has to send it.
		return c.wire.write([]byte{mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH})
	}
	return nil
}

// challenge asks for a proof of a new scramble.
func (c *conn) challenge(who *credentials) (err error) {
	who.scramble = newScramble()
	request := append([]byte{mysql.EOF_HEADER}, who.plugin+"\x00"+string(who.scramble)+"\x00"...)
	if err := c.wire.send(request); err != nil {
		return err
	}
	who.proof, err = c.wire.read(maxLoginPacket)
	return err
}
