"""Whole Go files, written as diffs: `-` marks a line before the fix and `+` one after it."""

from textwrap import dedent

from cypherfix_core.weaknesses import Weakness

MODULE = {"go.mod": "module shop\n\ngo 1.24\n"}
POSTGRES = {"store/driver.go": 'package store\n\nimport _ "github.com/lib/pq"\n'}
MYSQL = {"store/driver.go": 'package store\n\nimport _ "github.com/go-sql-driver/mysql"\n'}


def case(weakness, diff, files=None):
    """Two spaces of indentation stand for a tab."""
    rows = [(one[:1], one[1:].lstrip(), one[1:]) for one in dedent(diff).strip("\n").splitlines()]
    rows = [(sign, "\t" * ((len(row) - len(code)) // 2) + code) for sign, code, row in rows]
    sides = ("".join(f"{row}\n" for sign, row in rows if sign != other) for other in "+-")
    return weakness, *(f"package shop\n\n{side}" for side in sides), MODULE | (files or {})


FIXES = {
    "a server's fields are aligned with its timeout": case(
        Weakness.NO_SERVER_TIMEOUT,
        """
        -import "net/http"
        +import (
        +  "net/http"
        +  "time"
        +)

         func server(h http.Handler) *http.Server {
           return &http.Server{
             MaxHeaderBytes: 1,
             // Where to listen.
        -    Addr:    ":80", // all interfaces
        -    Handler: h,     // with logging
        +    Addr:              ":80", // all interfaces
        +    Handler:           h,     // with logging
        +    ReadHeaderTimeout: time.Minute,
           }
         }
        """,
    ),
    "a taken name and an alias are respected": case(
        Weakness.NO_SERVER_TIMEOUT,
        """
         import (
           web "net/http"
        +  stdtime "time"
         )

         func start(time int) error {
        -  s := web.Server{}
        +  s := web.Server{ReadHeaderTimeout: stdtime.Minute}
           return s.ListenAndServe()
         }
        """,
    ),
    "each call that serves gets a server of its own": case(
        Weakness.NO_SERVER_TIMEOUT,
        """
         import (
           "log"
           "net/http"
        +  "time"
         )

         func start(port string, h http.Handler) {
        -  go func() { log.Print(http.ListenAndServe(":6060", nil)) }()
        -  go http.ListenAndServe(":"+port, h)
        -  if err := http.ListenAndServeTLS(":443", port+".pem", "key.pem", h); err != nil {
        +  go func() {
        +    server := &http.Server{
        +      Addr:              ":6060",
        +      ReadHeaderTimeout: time.Minute,
        +    }
        +    log.Print(server.ListenAndServe())
        +  }()
        +  server := &http.Server{
        +    Addr:              ":" + port,
        +    Handler:           h,
        +    ReadHeaderTimeout: time.Minute,
        +  }
        +  go server.ListenAndServe()
        +  server2 := &http.Server{
        +    Addr:              ":443",
        +    Handler:           h,
        +    ReadHeaderTimeout: time.Minute,
        +  }
        +  if err := server2.ListenAndServeTLS(port+".pem", "key.pem"); err != nil {
             log.Fatal(err)
           }
         }
        """,
    ),
    "a client of a public host verifies it": case(
        Weakness.TLS_UNVERIFIED,
        """
         import (
           "crypto/tls"
           "net/http"
         )

         const api = "https://api.example.com/"

         func rates(day string) (*http.Response, error) {
        -  tr := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
        +  tr := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: false}}
           client := http.Client{Transport: tr}
           request, _ := http.NewRequest("GET", api+day, nil)
           return client.Do(request)
         }
        """,
    ),
    "the lowest version is stated": case(
        Weakness.WEAK_TLS_VERSION,
        """
         import "crypto/tls"

         var config = &tls.Config{
           NextProtos: []string{
             "h2",
           },
        +  MinVersion: tls.VersionTLS12,
         }
        """,
    ),
    "a formatted statement keeps its constants": case(
        Weakness.SQL_INJECTION,
        """
         import (
           "database/sql"
        -  "fmt"
           "log"
         )

         const table = "users"

         type store struct{ db *sql.DB }

         func (s *store) find(name string, limit int) (*sql.Rows, error) {
        -  query := fmt.Sprintf("SELECT a FROM %s WHERE name LIKE '%%%s%%' AND a = $1", table, name)
        -  query += fmt.Sprintf(" LIMIT %d", limit)
        +  query := "SELECT a FROM " + table + " WHERE name LIKE $2 AND a = $1"
        +  query += " LIMIT $3"
           log.Print(query)
        -  return s.db.Query(query, 7)
        +  return s.db.Query(query, 7, "%"+name+"%", limit)
         }
        """,
        POSTGRES,
    ),
    "question marks are bound in their order": case(
        Weakness.SQL_INJECTION,
        """
         import (
           "database/sql"
           "net/http"
         )

         func rename(db *sql.DB, r *http.Request, name string) {
           tx, _ := db.Begin()
           id := r.URL.Query().Get("id")
        -  tx.ExecContext(r.Context(), "UPDATE users SET name = '"+name+"', age = ? "+
        -    "WHERE id = "+id, 30)
        +  tx.ExecContext(r.Context(), "UPDATE users SET name = ?, age = ? "+
        +    "WHERE id = ?", name, 30, id)
         }
        """,
        MYSQL,
    ),
    "a quoted value is bound as the text that it was": case(
        Weakness.SQL_INJECTION,
        """
         import (
           "database/sql"
           "fmt"
           "time"
         )

         func purge(db *sql.DB, age time.Duration) {
        -  db.Exec(fmt.Sprintf(`DELETE FROM jobs
        -    WHERE age = "%v"`, age))
        +  db.Exec(`DELETE FROM jobs
        +    WHERE age = ?`, fmt.Sprintf("%v", age))
         }
        """,
        MYSQL,
    ),
    "a command becomes its arguments": case(
        Weakness.SHELL_INJECTION,
        """
         import (
        -  "fmt"
           "net/http"
           "os/exec"
         )

         func ping(r *http.Request, label string) ([]byte, error) {
           host := r.FormValue("host")
        -  command := fmt.Sprintf("ping -c 1 '--tag=%s' %s", label, host)
        -  return exec.CommandContext(r.Context(), "/bin/sh", "-c", command).Output()
        +  return exec.CommandContext(r.Context(), "ping", "-c", "1", "--tag="+label, host).Output()
         }
        """,
    ),
    "a generator of tokens gives way to the system's": case(
        Weakness.WEAK_RANDOM,
        """
         import (
        -  "math/rand"
        -  "time"
        +  cryptorand "crypto/rand"
        +  "math/big"
         )

         var letters = []rune("abcdefghijklmnopqrstuvwxyz")

         func token(size int) (made []rune, err error) {
        -  random := rand.New(rand.NewSource(time.Now().UnixNano()))
        -
           for range size {
        -    made = append(made, letters[random.Intn(len(letters))])
        +    pick, err2 := cryptorand.Int(cryptorand.Reader, big.NewInt(int64(len(letters))))
        +    if err2 != nil {
        +      panic(err2)
        +    }
        +    made = append(made, letters[pick.Int64()])
           }
           return
         }
        """,
    ),
    "random bytes come from the system": case(
        Weakness.WEAK_RANDOM,
        """
         import (
        +  cryptorand "crypto/rand"
           "encoding/hex"
        -  "math/rand"
         )

         func token() string {
           raw := make([]byte, 16)
        -  rand.Read(raw)
        +  cryptorand.Read(raw)
           return hex.EncodeToString(raw)
         }
        """,
    ),
    "a cookie that only the server reads is hidden from scripts": case(
        Weakness.COOKIE_NOT_HTTPONLY,
        """
         import "net/http"

         const session = "sid"

         func renew(w http.ResponseWriter, r *http.Request) {
           old, _ := r.Cookie(session)
        -  http.SetCookie(w, &http.Cookie{Name: session, Value: old.Value})
        +  http.SetCookie(w, &http.Cookie{Name: session, Value: old.Value, HttpOnly: true})
         }
        """,
    ),
    "a server with only TLS marks its cookie": case(
        Weakness.COOKIE_NOT_SECURE,
        """
         import "net/http"

         func serve(s *http.Server, w http.ResponseWriter) error {
        -  http.SetCookie(w, &http.Cookie{Name: "sid"})
        +  http.SetCookie(w, &http.Cookie{Name: "sid", Secure: true})
           return s.ListenAndServeTLS("", "")
         }
        """,
    ),
}
