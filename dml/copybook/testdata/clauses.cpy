000100* Each item is followed by a comment that holds its DML type.     CLAUSES1
000200 01  EVERY-CLAUSE.                                                CLAUSES1
000300     05  A  PIC X(3)XX JUSTIFIED RIGHT VALUE 'IT''S. '.           00000300
      *= string(5)
           05  B  PICTURE IS 9(3).
      *= unsigned decimal(3, zoned)
               88  B-IS-LOW  VALUES ARE 1 THRU 9, 11.
           05  C  pic s9(3)v99.
      *= decimal(5,2, zoned)
           05  D  PIC S9(3) SIGN IS LEADING.
      *= decimal(3, zoned, sign_leading)
           05  E  PIC 9(3)V9 SIGN TRAILING SEPARATE CHARACTER.
      *= decimal(5,1, zoned, sign_separate)
           05  F  PIC SVPP99 USAGE IS PACKED-DECIMAL.
      *= packed decimal(2,4)
           05  G  COMPUTATIONAL-3, PIC 9(3)PP.
      *= unsigned packed decimal(3,-2)
           05  H  PIC S9(4) COMP-0.
      *= big endian decimal(4, binary)
           05  I  PIC S9(28)V9(10) BINARY.
      *= big endian decimal(38,10, binary)
           05  J  PIC 9(4) COMP-5.
      *= big endian unsigned decimal(5, binary, bytes=2)
           05  K  PIC X(3) COMP-X.
      *= big endian unsigned decimal(8, binary, bytes=3)
           05  L  PIC 9(4) COMP-6.
      *= packed decimal(4, stripped)
           05  M  COMP-2.
      *= ibm double
           05  N  PIC N(4).
      *= big endian unicode string(8)
           05  O  PIC 9(8).9(2).
      *= unsigned decimal(11.2, zerofill)
           05  P  PIC 9(3).99-.
      *= decimal(7.2, zerofill, sign_reserved, sign_trailing, picture="999.99-")
           05  Q  PIC $$,$$9.99CR.
      *= decimal(11.2, sign_reserved, sign_trailing, edited, thousands=",", picture="LL,LL9.99CR")
           05  R  PIC -Z.ZZ9,99.
      *= decimal(9.2, sign_reserved, edited, decimal_point=",", thousands=".", picture="-Z.ZZ9,99")
           05  S  PIC 99/99/9999.
      *= string(10)
           05  T  PIC X OCCURS 3 TIMES ASCENDING KEY IS T
      /
                  INDEXED BY T-1, T-2.
      *= string(1)[3]
           EJECT
           05  U  COMP-3. 10 1ST-PART PIC S9. 10 FILLER PIC 9(3).
      *= record packed decimal(1) _1ST_PART; void(2) FILLER; end
           05  V  PIC X(70) VALUE 'A LITERAL THAT RUNS TO THE END OF ITS
      -        'LINE. AND ON'.
      *= string(70)
           05  W  PIC S9(5) CO
      -        MP-3. *> a word may be continued too
      *= packed decimal(5)
           05  X  PIC S9(7)                                               COMP-3.
      *= packed decimal(7)
      D    05  ONLY-WHEN-DEBUGGING PIC X.
       66  A-TO-B RENAMES A THRU B.
