//go:build e2e

package hosts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/lab"
)

// The database's data is only in its image's VOLUME. The writer says which rows were acknowledged.
const compose = `name: ledger
services:
  db:
    image: %[2]s
    mem_reservation: 1g
    environment:
      POSTGRES_PASSWORD: ${DB_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1]
      interval: 1s
      retries: 30
  migrate:
    image: %[1]s
    entrypoint: [psql, -h, db, -U, postgres, -c, "CREATE TABLE rows (n int)"]
    environment:
      PGPASSWORD: ${DB_PASSWORD}
    depends_on:
      db: {condition: service_healthy}
  writer:
    image: %[1]s
    mem_reservation: 1g
    entrypoint: [sh, /writer.sh]
    volumes: ["./writer.sh:/writer.sh:ro"]
    tmpfs: [/var/lib/postgresql/data]
    environment:
      PGPASSWORD: ${DB_PASSWORD}
      PGCONNECT_TIMEOUT: "2"
    depends_on:
      migrate: {condition: service_completed_successfully}
`

const writer = `trap exit TERM INT
n=0
while :; do
	n=$((n + 1))
	timeout 5 psql -q -h db -U postgres -c "INSERT INTO rows VALUES ($n)" 2>/dev/null && echo "$n"
	sleep 0.05
done
`

func TestE2EHostsDatabase(t *testing.T) {
	const password = `it's a "$ecret"; $(id)`
	s := newSite(t, "4GiB", lab.HostOptions{}, lab.HostOptions{Network: "far"})
	s.Env = append(s.Env, "DB_PASSWORD="+password)
	postgres := s.Lab.Postgres()
	s.Write("writer.sh", "%s", writer)
	s.Write("compose.yaml", compose, postgres, postgres)
	s.Run("apply", "compose.yaml", "servers.consolas", "--yes", "--hint", `writer-1.host.offer == "h1" !`, "--hint", "writer-1 is writer")
	s.Settled()

	acknowledged := func() []string { return strings.Fields(s.Run("logs", "writer-1", "--tail", "-1").Out) }
	keptAll := func() {
		t.Helper()
		before := len(acknowledged())
		s.Lab.Eventually("more writes", func() error {
			if len(acknowledged()) < before+5 {
				return errors.New("the writer is not getting through")
			}
			return nil
		})
		written := acknowledged()
		id, h := s.where("db-1")
		rows := strings.Fields(h.Run(`docker exec "$1" psql -U postgres -Atc "SELECT n FROM rows"`, id))
		for _, n := range written {
			if !slices.Contains(rows, n) {
				t.Fatalf("row %s was acknowledged, and is lost", n)
			}
		}
	}
	keptAll()

	t.Log("A new image needs consent, and keeps the data. The migration, which would now fail, does not run again.")
	next := strings.Replace(postgres, "postgres:", "postgres-next:", 1)
	_, h := s.where("db-1")
	h.Run(`printf 'FROM %s\nLABEL next=1\n' "$1" | DOCKER_BUILDKIT=0 docker build -q -t "$2" - && docker push -q "$2"`, postgres, next)
	s.Write("compose.yaml", compose, postgres, next)
	s.Fails("--allow-interruption", "apply", "--yes")
	s.Expect(0, []string{"changed: image"}, "apply", "--yes", "--allow-interruption")
	keptAll()

	t.Log("It moves, through the tunnel, only when asked by name.")
	other := s.hosts[1-slices.Index(s.hosts, h)]
	move := []string{"apply", "--yes", "--allow-interruption", "--hint", fmt.Sprintf("db-1.host.offer == %q", other.Name)}
	s.Expect(3, []string{"--move-data"}, move...)
	move = append(move, "--move-data", "db-1")
	s.KillAt(func(line string) bool {
		return strings.HasPrefix(line, "begun") && strings.Contains(line, "copy and check")
	}, move...)
	s.KillAt(func(line string) bool {
		return strings.HasPrefix(line, "done") && strings.Contains(line, `start "db-1"`)
	}, move...)
	keptAll()
	s.Run(move...)
	keptAll()
	if _, now := s.where("db-1"); now != other || h.Run("docker volume ls -q --filter name=db-1") != "" {
		t.Fatalf("the database is on %s, or its old data is left", now.Name)
	}
	s.Settled()

	t.Log("The password is in no file of the operator's, and no output.")
	s.Run("plan", "-o", "saved.plan")
	said := s.Run("plan", "--format", "json").All + s.Run("status").All + s.Read("saved.plan") + s.Read(".consolas/ledger.default.json")
	if said += other.Run("cat /var/lib/consolas/*/record"); strings.Contains(said, "ecret\\\"") || strings.Contains(said, "$(id)") {
		t.Error("the password was written down")
	}

	t.Log("An empty volume never stands in for one that is gone.")
	id, _ := s.where("db-1")
	other.Run(`docker rm -f "$1"; docker volume rm $(docker volume ls -q --filter name=db-1)`, id)
	s.Fails("--delete-data", "apply", "--yes", "--allow-interruption")
}
