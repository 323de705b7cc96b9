package route

import "testing"

func TestHasClients(t *testing.T) {
	const listen = "  sl  local_address rem_address   st\n   0: 00000000:1F90 00000000:0000 0A\n"
	for row, want := range map[string]bool{
		"1: 0201000A:1F90 0901000A:9C40 01": true,
		"1: 0201000A:1F90 0901000A:9C40 06": false, // closed
		"1: 0100007F:1F90 0100007F:9C40 01": false, // from itself
		"1: 0201000A:9C40 0901000A:18EB 01": false, // to another
	} {
		if hasClients(listen+row) != want {
			t.Errorf("%s: want %v", row, want)
		}
	}
}
