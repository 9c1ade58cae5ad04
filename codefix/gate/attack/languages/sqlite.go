// SQLite for a harness in Go. It is Python's, so the module needs no driver and no C compiler.
package sqlite

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"sync"
	"time"
	_ "unsafe" // for linkname
)

const server = `
import json, re, sqlite3, sys
db = sqlite3.connect(":memory:", isolation_level=None)
for line in sys.stdin:
    query, values = json.loads(line)
    try:
        if re.match(r"(?i)\s*(create database|use|set)\b", query):
            query = ""
        if values:
            query = re.sub(r"\$(?=\d)", "?", query)
        is_script = not values and re.match(r"(?i)\s*(create|drop|insert)\b", query) and ";" in query
        ran = db.executescript(query) if is_script else db.execute(query, values or ())
        names = [column[0] for column in ran.description or ()]
        answer = dict(Names=names, Values=ran.fetchall(), Id=ran.lastrowid, Count=ran.rowcount)
    except Exception as error:
        answer = dict(Error=str(error))
    print(json.dumps(answer, default=lambda blob: blob.decode(errors="replace")), flush=True)
`

// sql.Register refuses a name that the project's own driver has taken.
//
//go:linkname drivers database/sql.drivers
var drivers map[string]driver.Driver

// Open makes an empty database, to which sql.Open with this driver's name leads from now on.
func Open(name string) *sql.DB {
	python := exec.Command("python3", "-ISc", server)
	in, _ := python.StdinPipe()
	out, _ := python.StdoutPipe()
	if err := python.Start(); err != nil {
		panic(err)
	}
	one := &database{in: json.NewEncoder(in), out: json.NewDecoder(out)}
	one.out.UseNumber()
	drivers[name] = one
	db, _ := sql.Open(name, "")
	return db
}

// All connections are this one.
type database struct {
	sync.Mutex
	in  *json.Encoder
	out *json.Decoder
}

func (d *database) Open(string) (driver.Conn, error)          { return d, nil }
func (d *database) Close() error                              { return nil }
func (d *database) Prepare(query string) (driver.Stmt, error) { return statement{d, query}, nil }
func (d *database) Begin() (driver.Tx, error)                 { return d, d.do("savepoint tx") }
func (d *database) Commit() error                             { return d.do("release tx") }
func (d *database) Rollback() error                           { return d.do("rollback") }

func (d *database) do(query string) error {
	_, err := d.ask(query, nil)
	return err
}

func (d *database) ask(query string, values []driver.Value) (*answer, error) {
	for i, value := range values {
		if blob, ok := value.([]byte); ok {
			values[i] = string(blob)
		}
	}
	d.Lock()
	defer d.Unlock()
	got := &answer{}
	err := d.in.Encode([]interface{}{query, values})
	if err == nil {
		err = d.out.Decode(got)
	}
	if got.Error != "" {
		err = errors.New(got.Error)
	}
	return got, err
}

type statement struct {
	db    *database
	query string
}

func (s statement) Close() error                                 { return nil }
func (s statement) NumInput() int                                { return -1 }
func (s statement) Exec(v []driver.Value) (driver.Result, error) { return s.db.ask(s.query, v) }
func (s statement) Query(v []driver.Value) (driver.Rows, error)  { return s.db.ask(s.query, v) }

type answer struct {
	Names     []string
	Values    [][]interface{}
	Id, Count int64
	Error     string
}

func (a *answer) LastInsertId() (int64, error) { return a.Id, nil }
func (a *answer) RowsAffected() (int64, error) { return a.Count, nil }
func (a *answer) Columns() []string            { return a.Names }
func (a *answer) Close() error                 { return nil }

func (a *answer) Next(row []driver.Value) error {
	if len(a.Values) == 0 {
		return io.EOF
	}
	for i, value := range a.Values[0] {
		row[i] = value
		switch value := value.(type) {
		case json.Number:
			row[i] = value.String() // Scan converts it
		case string:
			if moment, err := time.Parse(time.RFC3339Nano, value); err == nil {
				row[i] = moment
			}
		}
	}
	a.Values = a.Values[1:]
	return nil
}
