import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.*;
import java.util.*;

/** Sends and reads every type with Connector/J, in batches, and asks for metadata. */
public class Run {
    static final Object[][] VALUES = {
        {"TINYINT", (byte) -128}, {"BOOL", true}, {"SMALLINT", (short) -5}, {"INT UNSIGNED", 4294967295L},
        {"BIGINT", Long.MIN_VALUE}, {"BIGINT UNSIGNED", new BigInteger("18446744073709551615")}, {"BIT(1)", true},
        {"DECIMAL(10,2)", new BigDecimal("-12.30")}, {"FLOAT", 1.1f}, {"DOUBLE", 1e-7}, {"CHAR(3)", "é"},
        {"VARCHAR(9)", "数据😀'"}, {"TEXT", "a\\b"}, {"VARBINARY(4)", new byte[] {0, -1}}, {"BLOB", new byte[] {39, 92}},
        {"DATE", java.sql.Date.valueOf("2024-02-29")}, {"TIME", Time.valueOf("23:59:58")},
        {"DATETIME(6)", Timestamp.valueOf("2024-02-29 01:02:03.000004")}, {"TIMESTAMP NULL", Timestamp.valueOf("2001-02-03 04:05:06")},
        {"YEAR", 2024}, {"ENUM('a','b')", "b"}, {"SET('a','b')", "a,b"}, {"JSON", "{\"a\": 1}"},
    };

    public static void main(String[] args) throws Exception {
        String database = System.getenv("DB_NAME");
        String url = "jdbc:mariadb://127.0.0.1:" + System.getenv("DB_PORT") + "/" + database + "?" + args[0];
        try (Connection db = DriverManager.getConnection(url, "root", System.getenv("DB_PASSWORD"))) {
            StringBuilder columns = new StringBuilder();
            for (int i = 0; i < VALUES.length; i++) {
                columns.append(", c").append(i).append(' ').append(VALUES[i][0]);
            }
            Statement plain = db.createStatement();
            plain.execute("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY" + columns + ")");
            plain.execute("CREATE TABLE child (t_id INT, CONSTRAINT parent FOREIGN KEY (t_id) REFERENCES t (id))");
            write(db);

            ResultSet rows = db.prepareStatement("SELECT * FROM t x ORDER BY id").executeQuery();
            ResultSetMetaData m = rows.getMetaData();
            for (int i = 1; i <= m.getColumnCount(); i++) {
                show(m.getColumnName(i), m.getTableName(i), m.getColumnTypeName(i), m.getColumnClassName(i),
                    m.getPrecision(i), m.getScale(i), m.isNullable(i), m.isAutoIncrement(i), m.isSigned(i));
            }
            show(rows);
            show(plain.executeQuery("SELECT COUNT(*), SUM(c2), MAX(c17), 1, 1 < 2, LENGTH('a'), EXISTS (SELECT 1) FROM t"));
            try {
                plain.execute("INSERT INTO child VALUES (99)");
            } catch (SQLIntegrityConstraintViolationException e) {
                show(e.getErrorCode(), e.getSQLState());
            }

            DatabaseMetaData meta = db.getMetaData();
            show(meta.getDatabaseProductName(), db.getCatalog(), db.getTransactionIsolation(), db.isValid(5));
            show(meta.getTables(database, null, "t", null));
            show(meta.getColumns(database, null, "t", "%"));
            show(meta.getPrimaryKeys(database, null, "t"));
            show(meta.getImportedKeys(database, null, "child"));
            show(meta.getExportedKeys(database, null, "t"));
        }
    }

    static void write(Connection db) throws SQLException {
        db.setAutoCommit(false);
        PreparedStatement insert =
            db.prepareStatement("INSERT INTO t VALUES (NULL" + ", ?".repeat(VALUES.length) + ")", Statement.RETURN_GENERATED_KEYS);
        for (boolean nulls : new boolean[] {false, true}) {
            for (int i = 0; i < VALUES.length; i++) {
                insert.setObject(i + 1, nulls ? null : VALUES[i][1]);
            }
            insert.addBatch();
        }
        show(Arrays.toString(insert.executeBatch()));
        show(insert.getGeneratedKeys());

        PreparedStatement streams = db.prepareStatement("UPDATE t SET c12 = ?, c14 = ? WHERE id = 2");
        streams.setCharacterStream(1, new StringReader("streamed 文"));
        streams.setBinaryStream(2, new ByteArrayInputStream(new byte[] {-2, 0}));
        show(streams.executeUpdate());
        Savepoint point = db.setSavepoint();
        db.createStatement().execute("DELETE FROM t");
        db.rollback(point);
        db.commit();
        db.setAutoCommit(true);
    }

    static void show(ResultSet rows) throws SQLException {
        while (rows.next()) {
            List<Object> cells = new ArrayList<>();
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                Object cell = rows.getObject(i);
                cells.add(cell instanceof Number ? cell.getClass().getSimpleName() + " " + cell : cell);
            }
            show(cells.toArray());
        }
    }

    static void show(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }
}
