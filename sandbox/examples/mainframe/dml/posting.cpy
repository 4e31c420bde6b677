      * ONE POSTING TO AN ACCOUNT. 40 BYTES.
       01  POSTING.
           05  ACCOUNT-NO      PIC 9(8).
           05  POSTED-ON       PIC 9(8)      COMP-3.
           05  AMOUNT          PIC S9(9)V99  COMP-3.
           05  NARRATIVE       PIC X(18).
           05  FILLER          PIC X(3).
