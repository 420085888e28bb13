package check

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/syntax"
)

// A table is a table statement, whose entries are evaluated when first needed.
type table struct {
	*ir.Table
	decl *syntax.Data
	once
}

func (c *checker) declareTables() {
	for _, decl := range c.file.Tables {
		name, pos := decl.Name.Text, decl.Name.Pos
		if earlier := c.funcs[name]; earlier != nil && earlier.kind() != "" {
			c.errs.Addf(pos, "%s is already a %s, declared on line %d", name, earlier.kind(), earlier.pos.Line)
			continue
		}
		t := &table{Table: &ir.Table{Name: name, Shape: decl.Shape}, decl: decl}
		c.tables = append(c.tables, t)
		c.funcs[name] = &function{least: len(t.Shape), most: len(t.Shape), pos: pos, table: t, build: func(b *builder, args []int) int {
			c.fill(t)
			return b.add(ir.Node{Op: ir.OpTable, Args: args, Table: t.Table})
		}}
	}
}

// checkTables finds the faults of tables, used or not.
func (c *checker) checkTables() {
	for _, t := range c.tables {
		c.attempt(t.decl.Name.Pos, func() { c.fill(t) })
	}
}

func (c *checker) fill(t *table) {
	name := t.decl.Name
	c.evaluate(&t.once, "table", name, name.Pos, func() {
		if len(t.decl.Values) == 0 {
			c.failf(name.Pos, "table %s has no entries", name.Text)
		}
		t.Entries = c.constants(t.decl.Values)
	})
}
