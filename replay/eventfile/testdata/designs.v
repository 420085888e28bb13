// Three more arrays for C = A B, with A of 8x4 and B of 4x4, in one test bench.
`timescale 1ns/1ps

// One PE for each C(i,j), all in step, and frozen at irregular times. The sums
// are 20 bits wide and lie in one packed bus, and their valid is active low.
module stalling(input clk, input rst, input stall, input [255:0] A, input [127:0] B);
  reg [32*20-1:0] sums;
  reg valid_n;
  integer k, i, j;
  always @(posedge clk)
    if (rst) begin k <= 0; sums <= 0; valid_n <= 0; end
    else if (!stall) begin
      valid_n <= !(k < 4);
      if (k < 4) begin
        k <= k + 1;
        for (i = 0; i < 8; i = i + 1) for (j = 0; j < 4; j = j + 1)
          sums[(i*4+j)*20 +: 20] <= $signed(sums[(i*4+j)*20 +: 20]) + $signed(A[(i*4+k)*8 +: 8]) * $signed(B[(k*4+j)*8 +: 8]);
      end
    end else if (k == 0) valid_n <= 1;
endmodule

// 2x2 PEs that take the tiles of C row by row. With FORGET, the PE in row 1,
// column 0 does not clear its sum between tiles. With NO_RESET, it starts unknown.
module folded #(parameter FORGET = 0, NO_RESET = 0) (input clk, input rst, input [255:0] A, input [127:0] B);
  integer step;
  always @(posedge clk) step <= rst ? 0 : step + 1;
  wire [31:0] k = step % 4, tile = step / 4;
  genvar r, s;
  for (r = 0; r < 2; r = r + 1) begin : row
    for (s = 0; s < 2; s = s + 1) begin : col
      localparam ODD = r == 1 && s == 0;
      reg signed [31:0] \sum.q ;
      reg valid;
      wire signed [7:0] a = A[((tile/2*2+r)*4+k)*8 +: 8], b = B[(k*4+tile%2*2+s)*8 +: 8];
      wire signed [31:0] kept = k == 0 && step > 0 && !(FORGET && ODD) ? 0 : \sum.q ;
      always @(posedge clk) begin
        valid <= !rst && step < 32;
        if (!rst) \sum.q <= kept + a * b;
        else if (!(NO_RESET && ODD)) \sum.q <= 0;
      end
    end
  end
endmodule

module tb;
  reg clk = 0; always #5 clk = ~clk;
  integer cyc = 0; always @(posedge clk) cyc <= cyc + 1;
  wire rst = cyc < 3, stall = cyc == 3 || cyc == 5 || cyc == 6 || cyc == 9;
  reg [7:0] a[0:31], b[0:15];
  reg [255:0] A;
  reg [127:0] B;
  integer i;
  stalling stalls(clk, rst, stall, A, B);
  folded folds(clk, rst, A, B);
  folded #(.FORGET(1)) forgets(clk, rst, A, B);
  folded #(.NO_RESET(1)) unreset(clk, rst, A, B);
  initial begin
    $readmemh("A.hex", a); $readmemh("B.hex", b);
    for (i = 0; i < 32; i = i + 1) A[i*8 +: 8] = a[i];
    for (i = 0; i < 16; i = i + 1) B[i*8 +: 8] = b[i];
    $dumpfile("rtl.vcd"); $dumpvars(0, tb);
    #420 $finish;
  end
endmodule
