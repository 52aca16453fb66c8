with Ada.Calendar; use Ada.Calendar;

procedure Tasks is
   task Worker;

   task body Worker is
      type Word is mod 2**64;
      State : Word := 3 with Volatile;
      Stop  : constant Time := Clock + 0.4;

      procedure Crunch with No_Inline is
      begin
         for Step in 1 .. 100_000 loop
            State := State * State + 7;
         end loop;
      end Crunch;
   begin
      while Clock < Stop loop
         Crunch;
      end loop;
   end Worker;
begin
   null;
end Tasks;
