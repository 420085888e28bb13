package network

import "fmt"

// A convolution computes a layer by its definition, with no array and no program.
// Its tensors are in row-major order:
//
//	ifmap:  group, image, row, column, channel
//	filter: group, row, column, channel, filter
//	result: group, image, row, column, filter
type convolution struct {
	Layer
	ifmap, filter []int8
}

// compare returns a *MismatchError for the first element of result that is wrong.
// It calls stop for each row of pixels, and gives up with any error of that.
func (c convolution) compare(result []int64, stop func() error) error {
	height := c.outputHeight()
	width := c.outputWidth()
	patch := make([]int8, c.FilterHeight*c.FilterWidth*c.groupChannels())
	sums := make([]int32, c.groupFilters())
	images := c.Groups * c.Batch
	if want := images * height * width * len(sums); len(result) != want {
		return fmt.Errorf("the simulation gave %d outputs, not %d", len(result), want)
	}
	imageSize := c.Height * c.Width * c.groupChannels()
	groupSize := len(patch) * len(sums)
	for image := range images {
		group := image / c.Batch
		pixels := c.ifmap[image*imageSize:][:imageSize]
		weights := c.filter[group*groupSize:][:groupSize]
		for y := range height {
			if err := stop(); err != nil {
				return err
			}
			for x := range width {
				c.gather(patch, pixels, y, x)
				multiply(sums, patch, weights)
				for n, want := range sums {
					if result[n] != int64(want) {
						return &MismatchError{Image: image % c.Batch, Y: y, X: x, Filter: group*len(sums) + n, Got: result[n], Want: int64(want)}
					}
				}
				result = result[len(sums):]
			}
		}
	}
	return nil
}

// gather fills patch with what the filters see of an image from one output pixel.
func (c convolution) gather(patch, image []int8, y, x int) {
	channels := c.groupChannels()
	for r := range c.FilterHeight {
		row := y*c.Stride + r - c.Padding
		for s := range c.FilterWidth {
			column := x*c.Stride + s - c.Padding
			if row >= 0 && row < c.Height && column >= 0 && column < c.Width {
				copy(patch[:channels], image[(row*c.Width+column)*channels:])
			} else {
				clear(patch[:channels])
			}
			patch = patch[channels:]
		}
	}
}

// multiply sets sums to the product of a row and a matrix. It takes four of the
// matrix's rows at once, because loading and storing the sums costs the most.
func multiply(sums []int32, row, matrix []int8) {
	clear(sums)
	n := len(sums)
	for ; len(row) >= 4; row = row[4:] {
		a0, a1, a2, a3 := int32(row[0]), int32(row[1]), int32(row[2]), int32(row[3])
		b0, b1, b2, b3 := matrix[:n], matrix[n:][:n], matrix[2*n:][:n], matrix[3*n:][:n]
		for j := range sums {
			sums[j] += a0*int32(b0[j]) + a1*int32(b1[j]) + a2*int32(b2[j]) + a3*int32(b3[j])
		}
		matrix = matrix[4*n:]
	}
	for k, a := range row {
		for j, b := range matrix[k*n:][:n] {
			sums[j] += int32(a) * int32(b)
		}
	}
}
