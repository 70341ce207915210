// @ts-check
// Sends and reads every type with mysql2, as text and through prepared statements.
const mysql = require("mysql2/promise");

/** @type {Record<string, string | number | boolean | Buffer | Date>} */
const values = {
  TINYINT: -128, BOOL: true, "SMALLINT UNSIGNED": 65535, MEDIUMINT: -5, INT: 2147483647,
  "BIGINT UNSIGNED": "18446744073709551615", "BIT(9)": Buffer.from([1, 44]), "DECIMAL(10,2)": "-12.30", FLOAT: 1.5, DOUBLE: 1e-7,
  "CHAR(3)": "é", "VARCHAR(9)": "数据😀'", TEXT: "a\\b", "BINARY(2)": Buffer.from([0]), BLOB: Buffer.from([255, 0, 39]),
  DATE: "2024-02-29", "TIME(3)": "-100:02:03.250", "DATETIME(3)": new Date(1709168523456), "TIMESTAMP NULL": new Date(1e12),
  YEAR: 2024, "ENUM('a','b')": "b", "SET('a','b')": "a,b", UUID: "123e4567-e89b-12d3-a456-426614174000",
};

/** @param {unknown} value */
const show = (value) => console.log(JSON.stringify(value));

/** @param {[mysql.QueryResult, mysql.FieldPacket[]]} answer of a statement that returns no rows */
function outcome([result]) {
  const r = /** @type {mysql.ResultSetHeader} */ (result);
  show([r.affectedRows, r.changedRows, r.insertId, r.info, r.warningStatus]);
}

async function main() {
  const db = await mysql.createConnection({
    host: "127.0.0.1", port: Number(process.env.DB_PORT), user: "root", password: process.env.DB_PASSWORD,
    database: process.env.DB_NAME, timezone: "Z", supportBigNumbers: true, multipleStatements: true,
  });
  const columns = Object.keys(values).map((type, i) => `c${i} ${type}`);
  await db.query(`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, ${columns}, p POINT)`);
  const insert = `INSERT INTO t VALUES (NULL, ${columns.map(() => "?")}, POINT(1, 2))`;
  /** @type {((sql: string, args?: (typeof values[string] | null)[]) => ReturnType<typeof db.query>)[]} */
  const ways = [(sql, args) => db.query(sql, args), (sql, args) => db.execute(sql, args)];
  for (const send of ways) {
    outcome(await send(insert, Object.values(values)));
    outcome(await send(insert, columns.map(() => null)));
    const [rows, fields] = await send("SELECT * FROM t x WHERE id > ? ORDER BY id LIMIT ?", [0, 9]);
    /** @type {mysql.RowDataPacket[]} */ (rows).forEach(show);
    fields.forEach((f) => show([f.name, f.table, f.orgTable, f.columnType, f.columnLength, f.flags, f.decimals]));
    show((await send("SELECT COUNT(*) n, SUM(c4) s, MAX(c17) m, 1 one, 1 < 2 yes FROM t"))[0]);
  }
  outcome(await db.query("INSERT INTO t (c4) VALUES ?", [[[1], [2], [3]]]));
  outcome(await db.execute("UPDATE t SET c4 = ? WHERE id > 4", [2]));
  await db.beginTransaction();
  outcome(await db.execute("DELETE FROM t"));
  await db.rollback();
  show((await db.query("SELECT COUNT(*) n FROM t; SELECT 'two' s"))[0]);
  await db.execute("INSERT INTO t (id) VALUES (?)", [1]).catch((e) => show([e.code, e.sqlState, e.message]));
  await db.query("SET @v = 1");
  await db.changeUser({ user: "root" });
  show((await db.query("SELECT @v v"))[0]);
  await db.end();
}

main();
