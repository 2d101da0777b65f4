// Checks a ledger's checkpoint, root and proofs with the Go project's own implementation of the formats.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type claims struct {
	Key, Note   string
	Lines       []string
	Inclusion   map[int64]tlog.RecordProof
	Consistency map[int64]tlog.TreeProof
}

func must(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func main() {
	var given claims
	must(json.NewDecoder(os.Stdin).Decode(&given))
	key, err := note.NewVerifier(given.Key)
	must(err)
	opened, err := note.Open([]byte(given.Note), note.VerifierList(key))
	must(err)

	var stored []tlog.Hash
	store := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, err error) {
		for _, index := range indexes {
			found = append(found, stored[index])
		}
		return
	})
	for index, line := range given.Lines {
		hashes, err := tlog.StoredHashes(int64(index), []byte(line), store)
		must(err)
		stored = append(stored, hashes...)
	}
	size := int64(len(given.Lines))
	root, err := tlog.TreeHash(size, store)
	must(err)
	if opened.Text != fmt.Sprintf("%s\n%d\n%s\n", key.Name(), size, root) {
		must(fmt.Errorf("the lines do not give the checkpoint %q", strings.TrimSpace(opened.Text)))
	}
	for index, proof := range given.Inclusion {
		must(tlog.CheckRecord(proof, size, root, index, tlog.RecordHash([]byte(given.Lines[index]))))
	}
	for old, proof := range given.Consistency {
		oldRoot, err := tlog.TreeHash(old, store)
		must(err)
		must(tlog.CheckTree(proof, size, root, old, oldRoot))
	}
	fmt.Println("accepted", len(given.Inclusion)+len(given.Consistency), "proofs")
}
