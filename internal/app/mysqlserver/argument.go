package mysqlserver

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/value"
)

// unsignedArgument is the flag, in the second byte of a parameter's type, of an unsigned integer.
const unsignedArgument = 0x80

// integerSizes has the bytes that each type of integer takes.
var integerSizes = map[byte]uint64{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_YEAR: 2,
	mysql.MYSQL_TYPE_INT24: 4, mysql.MYSQL_TYPE_LONG: 4, mysql.MYSQL_TYPE_LONGLONG: 8,
}

// arguments reads the values of an execution.
func (st *statement) arguments(p *payload, from *charset.Client) ([]value.Value, error) {
	count := st.prepared.Params()
	if count == 0 {
		return nil, st.failure
	}
	nulls := p.bytes(uint64(count+7) / 8)
	if p.integer(1) != 0 {
		st.types = append(st.types[:0], p.bytes(2*uint64(count))...)
	}
	if st.failure != nil {
		return nil, st.failure
	}
	if p.short || len(st.types) == 0 {
		return nil, errMalformed
	}
	args := make([]value.Value, count)
	for i := range args {
		code, flags := st.types[2*i], st.types[2*i+1]
		var err error
		if data, long := st.longData[i]; long {
			args[i], err = stringArgument(code, data, from)
		} else if nulls[i/8]&(1<<(i%8)) == 0 {
			args[i], err = readArgument(p, code, flags&unsignedArgument != 0, from)
		}
		if p.short {
			return nil, errMalformed
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

func readArgument(p *payload, code byte, unsigned bool, from *charset.Client) (value.Value, error) {
	if size := integerSizes[code]; size > 0 {
		n, unused := p.integer(size), 64-8*size
		if unsigned {
			return value.Uint(n), nil
		}
		return value.Int(int64(n<<unused) >> unused), nil
	}
	switch code {
	case mysql.MYSQL_TYPE_NULL:
		return value.Value{}, nil
	case mysql.MYSQL_TYPE_FLOAT:
		return floatArgument(float64(math.Float32frombits(uint32(p.integer(4)))))
	case mysql.MYSQL_TYPE_DOUBLE:
		return floatArgument(math.Float64frombits(p.integer(8)))
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return dateArgument(payload{rest: p.counted()}, code == mysql.MYSQL_TYPE_DATE)
	case mysql.MYSQL_TYPE_TIME:
		return timeArgument(payload{rest: p.counted()}), nil
	}
	return stringArgument(code, p.counted(), from)
}

func floatArgument(f float64) (value.Value, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value.Value{}, errBadArgument
	}
	return value.Float(f), nil
}

// dateArgument reads a date and time, of which trailing parts that are zero may be left out.
func dateArgument(p payload, dateOnly bool) (value.Value, error) {
	c := value.Civil{Year: int(p.integer(2)), Month: int(p.integer(1)), Day: int(p.integer(1))}
	digits := readClock(&p, &c)
	switch {
	case !c.Valid():
		return value.Value{}, errBadArgument
	case dateOnly:
		return c.Date(), nil
	}
	return c.DateTime(digits), nil
}

func timeArgument(p payload) value.Value {
	// More days than this are beyond the range of a TIME, and their microseconds could overflow.
	const tooManyDays = 100
	c := value.Civil{Negative: p.integer(1) != 0}
	days := int(min(p.integer(4), tooManyDays))
	digits := readClock(&p, &c)
	c.Hour += 24 * days
	return value.TimeOf(c.ClockMicros(), digits)
}

// readClock reads the time of day, and returns the digits after its seconds.
func readClock(p *payload, c *value.Civil) (digits int) {
	c.Hour, c.Minute, c.Second = int(p.integer(1)), int(p.integer(1)), int(p.integer(1))
	c.Micro = int(p.integer(4))
	if c.Micro == 0 {
		return 0
	}
	return value.MaxDigits
}

func stringArgument(code byte, data []byte, from *charset.Client) (value.Value, error) {
	raw := string(data)
	switch code {
	case mysql.MYSQL_TYPE_DECIMAL, mysql.MYSQL_TYPE_NEWDECIMAL:
		return value.ParseDecimal(raw)
	case mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB, mysql.MYSQL_TYPE_BLOB,
		mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_BIT:
		return value.Bytes(raw), nil
	}
	// Drivers also send bytes under a string's type, so what is no valid text stays as it is.
	if text, err := from.Decode(raw); err == nil && from.ID != binaryCollation {
		return value.Text(text), nil
	}
	return value.Bytes(raw), nil
}
