package gate

import "testing"

func TestBusy(t *testing.T) {
	const (
		listen   = "LISTEN 0 4096 *:8080 *:*\n\t cubic cwnd:10\n"
		accepted = "ESTAB 0 0 [::ffff:10.0.1.2]:8080 [::ffff:10.0.1.9]:40000\n\t cubic rtt:0.05/0.02 "
		asked    = "bytes_acked:90 bytes_received:80 lastsnd:5000 lastrcv:2000\n"
	)
	for _, c := range []struct {
		name    string
		samples []string
		busy    bool
	}{
		{"nobody", []string{""}, false},
		{"idle in a pool", []string{accepted + "bytes_acked:90 bytes_received:40 lastsnd:5000 lastrcv:5004\n"}, false},
		{"a slow request", []string{accepted + asked}, true},
		{"a slow first request", []string{accepted + "bytes_received:40 lastsnd:2000 lastrcv:2000\n"}, true},
		{"a message long ago", []string{accepted + "bytes_received:40 lastsnd:90000 lastrcv:60000\n"}, false},
		{"a long answer", []string{accepted + asked, accepted + "bytes_acked:900 bytes_received:80 lastrcv:3000\n"}, true},
		{"answered and asked again", []string{accepted + asked, accepted + "bytes_acked:180 bytes_received:120 lastsnd:4\n"}, false},
		{"its own check", []string{"ESTAB 0 0 [::ffff:127.0.0.1]:8080 [::ffff:127.0.0.1]:40000\n\t " + asked}, false},
		{"its own call", []string{"ESTAB 0 0 10.0.1.2:40000 10.0.1.9:6379\n\t " + asked}, false},
	} {
		w, busy := watch{}, false
		for _, sample := range c.samples {
			busy = w.busy(parseSockets(listen + sample))
		}
		if busy != c.busy {
			t.Errorf("%s: busy is %v", c.name, busy)
		}
	}
}
