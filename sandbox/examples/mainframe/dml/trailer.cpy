      * THE LAST RECORD OF THE FEED. 40 BYTES.
       01  FEED-TRAILER.
           05  TRAILER-TAG     PIC X(8).
           05  RECORD-COUNT    PIC 9(9)      COMP-3.
           05  AMOUNT-TOTAL    PIC S9(13)V99 COMP-3.
           05  FILLER          PIC X(19).
