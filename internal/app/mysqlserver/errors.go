package mysqlserver

import (
	"encoding/binary"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
)

// Numbers that go-mysql lacks.
const (
	insecureTransport  = 3159
	localFilesDisabled = 4166
)

// The failures of the protocol, in MariaDB's words.
var (
	errTooManyConnections = refusal(mysql.ER_CON_COUNT_ERROR, "Too many connections")
	errBadHandshake       = refusal(mysql.ER_HANDSHAKE_ERROR, "Bad handshake")
	errPlaintext          = refusal(insecureTransport, "Connections using insecure transport are prohibited; use TLS")
	errOutOfOrder         = refusal(mysql.ER_NET_PACKETS_OUT_OF_ORDER, "Got packets out of order")
	errTooLarge           = refusal(mysql.ER_NET_PACKET_TOO_LARGE, "Got a packet bigger than 'max_allowed_packet' bytes")
	errMalformed          = fatal(refusal(mysql.ER_MALFORMED_PACKET, "Malformed communication packet"))

	errUnknownCommand = refusal(fault.UnknownCommand, "Unknown command")
	errEmptyQuery     = refusal(fault.EmptyQuery, "Query was empty")
	errInterrupted    = refusal(fault.Interrupted, "Query execution was interrupted")
	errBadArgument    = refusal(fault.WrongArguments, "Incorrect arguments to mysqld_stmt_execute")
	errLongData       = refusal(mysql.ER_NET_PACKET_TOO_LARGE, "The long data is bigger than 'max_allowed_packet' bytes")
	errNoLocalFiles   = refusal(localFilesDisabled, "The client has disabled the local infile capability")
	errReadOnly       = refusal(fault.PreventedByOption,
		"The server is running with the --read-only option so it cannot execute this statement")

	errTooManyPlaceholders = refusal(mysql.ER_PS_MANY_PARAM, "Prepared statement contains too many placeholders")
	errTooManyStatements   = refusal(mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED,
		"Can't create more than %d prepared statements, or %d MB of them, in one connection", maxStatements, maxHeld>>20)
)

func refusal(number uint16, format string, args ...any) error {
	err := fault.New(fault.ErrInvalid, format, args...).Numbered(number)
	if state, ok := mysql.MySQLState[number]; ok {
		err.SQLState = state
	}
	return err
}

func accessDenied(user, host string, withPassword bool) error {
	using := "NO"
	if withPassword {
		using = "YES"
	}
	return refusal(fault.AccessDenied, "Access denied for user '%.128s'@'%s' (using password: %s)", user, host, using)
}

func noSuchThread(id uint64) error { return refusal(fault.UnknownThread, "Unknown thread id: %d", id) }

func noCursor(id uint32) error {
	return refusal(mysql.ER_STMT_HAS_NO_OPEN_CURSOR, "The statement (%d) has no open cursor", id)
}

func unknownStatement(id uint32, command string) error {
	return refusal(fault.UnknownStatement, "Unknown prepared statement handler (%d) given to %s", id, command)
}

// fatalError is a failure after which the connection cannot go on.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// fatal marks an error, unless it is nil, as the end of its connection.
func fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

func endsConnection(err error) bool {
	return errors.As(err, new(fatalError)) || errors.Is(err, fault.ErrOutcomeUnknown)
}

func errorPacket(report fault.Report, to *charset.Client) []byte {
	b := binary.LittleEndian.AppendUint16([]byte{mysql.ERR_HEADER}, report.Number)
	return to.Append(append(b, "#"+report.SQLState...), report.Message)
}
