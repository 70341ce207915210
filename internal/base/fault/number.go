package fault

// MySQL's error numbers, as MariaDB 10.11 uses them. Clients tell failures apart by these.
const (
	CannotCreateTable  = 1005
	DatabaseExists     = 1007
	NoDatabaseToDrop   = 1008
	NoSuchRow          = 1032
	AccessDenied       = 1045
	NoDatabaseSelected = 1046
	UnknownCommand     = 1047
	NullValue          = 1048
	UnknownDatabase    = 1049
	TableExists        = 1050
	UnknownTable       = 1051
	AmbiguousColumn    = 1052
	UnknownColumn      = 1054
	NotInGroupBy       = 1055
	CannotGroup        = 1056
	NameTooLong        = 1059
	DuplicateColumn    = 1060
	DuplicateKeyName   = 1061
	DuplicateEntry     = 1062
	BadColumnSpecifier = 1063
	Syntax             = 1064
	EmptyQuery         = 1065
	DuplicateAlias     = 1066
	BadDefault         = 1067
	TwoPrimaryKeys     = 1068
	UnknownKeyColumn   = 1072
	BadAutoColumn      = 1075
	NoColumnsLeft      = 1090
	CannotDrop         = 1091
	UnknownThread      = 1094
	NoTablesUsed       = 1096
	TableLockedForRead = 1099
	TableNotLocked     = 1100
	Unknown            = 1105
	UnknownAlias       = 1109
	ColumnNamedTwice   = 1110
	MisplacedAggregate = 1111
	WrongValueCount    = 1136
	MixedAggregate     = 1140
	NoSuchTable        = 1146
	UnknownKey         = 1176
	CommitFailed       = 1180
	UnknownVariable    = 1193
	TableDamaged       = 1194
	LockWaitTimeout    = 1205
	WrongArguments     = 1210
	Deadlock           = 1213
	WrongUsage         = 1221
	WrongColumnCount   = 1222
	LimitReached       = 1226
	BadVariableValue   = 1231
	NotSupported       = 1235
	WrongOperandCount  = 1241
	SubqueryRows       = 1242
	UnknownStatement   = 1243
	OutOfRange         = 1264
	DataTruncated      = 1265
	MixedCollations    = 1267
	UnknownCollation   = 1273
	NotUpdatable       = 1288
	PreventedByOption  = 1290
	TruncatedValue     = 1292
	UnknownTimeZone    = 1298
	DoesNotExist       = 1305
	Interrupted        = 1317
	NoDefault          = 1364
	DivisionByZero     = 1365
	IncorrectValue     = 1366
	DataTooLong        = 1406
	BadFunctionValue   = 1411
	DateOverflow       = 1441
	RowIsReferenced    = 1451
	NoReferencedRow    = 1452
	WrongArgumentCount = 1582
	ResultOutOfRange   = 1690
	CannotTruncate     = 1701
	ReadOnly           = 1792
	BadBase64          = 1958
	StatementTimeout   = 1969
	CheckFailed        = 4025
	BadJSON            = 4038
)

// numberOfKind is the number of an error that has not been given a more exact one.
func numberOfKind(kind error) uint16 {
	if number, ok := kindNumbers[kind]; ok {
		return number
	}
	return Unknown
}

var kindNumbers = map[error]uint16{
	ErrNotFound:       NoSuchRow,
	ErrDuplicate:      DuplicateEntry,
	ErrConstraint:     CheckFailed,
	ErrConflict:       Deadlock,
	ErrOutcomeUnknown: CommitFailed,
	ErrLimit:          LimitReached,
	ErrUnsupported:    NotSupported,
	ErrDamaged:        TableDamaged,
}

// numbersOfState lists the numbers of each SQLSTATE but the general one.
var numbersOfState = map[string][]uint16{
	"01000": {DataTruncated, 1261, 1262, 4029},
	"02000": {1329},
	"08S01": {UnknownCommand, 1043, 1053, 1153},
	"0A000": {1312},
	"21000": {WrongColumnCount, WrongOperandCount, SubqueryRows},
	"21S01": {WrongValueCount, 1058},
	"22001": {DataTooLong},
	"22003": {OutOfRange, ResultOutOfRange, 167, 1416, 1916},
	"22004": {1138, 1263},
	"22007": {TruncatedValue, IncorrectValue, 1367, 1918},
	"22008": {DateOverflow},
	"22012": {DivisionByZero},
	"23000": {NullValue, AmbiguousColumn, DuplicateEntry, RowIsReferenced, NoReferencedRow, CheckFailed, 1022, 1761},
	"25000": {1179, 1207},
	"25001": {1568},
	"25006": {ReadOnly},
	"28000": {AccessDenied},
	"3D000": {NoDatabaseSelected},
	"40001": {Deadlock},
	"42000": {
		UnknownDatabase, NotInGroupBy, CannotGroup, NameTooLong, DuplicateKeyName, BadColumnSpecifier, Syntax, EmptyQuery,
		DuplicateAlias, BadDefault, TwoPrimaryKeys, UnknownKeyColumn, BadAutoColumn, NoColumnsLeft, CannotDrop,
		ColumnNamedTwice, MixedAggregate, UnknownKey, LimitReached, BadVariableValue, NotSupported, DoesNotExist,
		WrongArgumentCount, CannotTruncate,
		1044, 1069, 1070, 1071, 1074, 1102, 1103, 1113, 1115, 1139, 1142, 1148, 1166, 1170, 1171, 1172, 1227, 1232, 1239,
		1248, 1250, 1253, 1280, 1327, 1425, 1426, 1427, 1463, 1630, 1970,
	},
	"42S01": {TableExists},
	"42S02": {UnknownTable, UnknownAlias, NoSuchTable, 1965, 4092},
	"42S21": {DuplicateColumn},
	"42S22": {UnknownColumn, 1247},
	"44000": {1369},
	"70100": {Interrupted, StatementTimeout, 1927},
}

var stateOfNumber = func() map[uint16]string {
	states := map[uint16]string{}
	for state, numbers := range numbersOfState {
		for _, number := range numbers {
			states[number] = state
		}
	}
	return states
}()

// State returns the SQLSTATE of an error number.
func State(number uint16) string {
	if state, ok := stateOfNumber[number]; ok {
		return state
	}
	return "HY000"
}

// Numbered gives e a more exact number than that of its kind, and returns e.
func (e *Error) Numbered(number uint16) *Error {
	e.Number, e.SQLState = number, State(number)
	return e
}
