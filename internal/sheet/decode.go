// Package sheet reads text as spreadsheets and people save it: in any common
// encoding, with any line ending, delimiter and quoting, and with numbers
// written in either notation. It keeps the place of every cell, for messages.
package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/systole/systole/internal/charset"
)

const (
	byteOrderMark = "\uFEFF"
	sniffLen      = 64
)

// notText lists the files that are often given in place of text.
var notText = []struct{ magic, advice string }{
	{"PK\x03\x04", "this is a zip archive, such as .xlsx or .ods; save the one table as CSV"},
	{"\xD0\xCF\x11\xE0", "this is an Excel workbook; save the sheet as CSV"},
	{"MATLAB 5.0 MAT", "this is a MAT-file; save the matrix with writematrix"},
	{"MATLAB 7.3 MAT", "this is a MAT-file; save the matrix with writematrix"},
	{"\x89HDF", "this is an HDF5 file; save the data as CSV"},
	{"PAR1\x15", "this is a Parquet file; save the data as CSV"},
}

// Decode is [charset.Decode] for a file of data: it also undoes gzip, and
// refuses what is plainly not text.
func Decode(r io.Reader) (io.Reader, error) {
	text, head, err := peek(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		r, err = gzip.NewReader(text)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip header: %w", err)
		}
		text, head, err = peek(r)
	}
	if err != nil {
		return nil, err
	}
	for _, format := range notText {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return nil, errors.New(format.advice)
		}
	}
	r, err = charset.Decode(text)
	if err != nil {
		return nil, err
	}
	text, head, err = peek(r)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errors.New("this is a binary file, not text")
	}
	// A tool that took the first mark for text has put another before it.
	for ; bytes.HasPrefix(head, []byte(byteOrderMark)); head = head[len(byteOrderMark):] {
		_, _ = text.Discard(len(byteOrderMark)) // it is in the buffer
	}
	return text, nil
}

func peek(r io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	head, err := buffered.Peek(sniffLen)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, head, err
}
