# standin SOURCE...: makes standin.tar.gz, a layer with the program that these texts of Go files make.
mkdir source
for text; do
	printf %s "$text" >"$(mktemp --suffix .go source/fileXXXXXX)"
done
CGO_ENABLED=0 go build -ldflags '-s -w' -o bin/standin source/*.go
tar -c bin | gzip -1 >standin.tar.gz
rm -rf source bin
