format_version: 1
description: >-
  Five conversations about arranging and understanding care. They are model-written fiction: the
  patients, clinicians and clinics are invented, and nothing here is medical advice.
scripts:
- id: medical_01
  domain: medical
  turns:
  - role: user
    content: >-
      My dad is having his right hip replaced next month and I've been elected family organizer,
      mostly because I own a label maker. His surgeon is Dr. Ilse Varnhagen. Dad is 78, lives alone,
      and insists he will need no help whatsoever. Where do I even start?
    facts: [{id: F1, text: "His surgeon is Dr. Ilse Varnhagen."}]
  - role: assistant
    content: >-
      Start by splitting it into three jobs: what the hospital needs beforehand, what has to change
      in the house, and who will be with him afterward. Many people go home within a day or two,
      which surprises families, so the last two deserve most of your attention. His care team's
      instructions come ahead of anything I suggest. Have they given him a packet or scheduled a
      preoperative visit?
  - role: user
    content: >-
      There's a packet. He has been using it as a coaster. The visit is a week from Tuesday and it
      says to allow three hours for blood work, an EKG and a talk with anesthesia. It also says to
      bring all his medications, which live in a shoebox along with some fishing tackle.
  - role: assistant
    content: >-
      Bring the shoebox, minus the hooks. Original containers let the nurse check the strength and
      the prescriber, and they turn up things people forget to mention, such as eye drops, sleep
      aids and supplements. Ask for written instructions on which to continue and which to pause,
      and don't let him stop anything on his own. It also helps to note what he really takes, if
      that differs from the label.
  - role: user
    content: >-
      It definitely differs. He takes the blood pressure one every day, the cholesterol one when he
      remembers, and fish oil by the handful because his friend Lou swears by it. I think he's also
      taking a lot more ibuprofen than he admits to.
  - role: assistant
    content: >-
      Tell the team exactly that, and call about the ibuprofen now instead of waiting for the visit.
      Regular use can affect the kidneys, stomach and blood pressure at his age, and it matters for
      bleeding around surgery. They may have a better way to control his pain until then. He may be
      more candid if you put it to him as a question about how much the hip hurts. Has he ever
      reacted badly to a drug or to anesthesia?
  - role: user
    content: >-
      Anesthesia was fine when he had his gallbladder out in 2009. He sang, apparently. I'll go
      through his old papers this weekend to see if there's anything else. Can we talk about the
      house? It's a split level, and there are stairs between him and absolutely everything.
  - role: assistant
    content: >-
      A physical therapist will normally practice stairs with him before discharge, so they may be
      less of a barrier than you fear. Still, aim for as few trips a day as possible. Count the
      steps, note which side the rail is on, and take photos to show the therapist. Then pick the
      level with a bathroom and make it his base, with a bed, a firm chair with arms, a lamp and a
      phone charger.
  - role: user
    content: >-
      Does it have to be a hospital bed?
  - role: assistant
    content: >-
      Rarely. An ordinary bed is fine if it is firm and high enough that he can sit on the edge with
      his feet flat and stand without a struggle. A sofa bed or an air mattress is usually too low
      and too unsteady. If you need to move a real bed between floors, do it a week early and have
      him sleep there for a few nights, so the route to the bathroom is familiar before he has to
      manage it groggy and sore. Leave enough clear floor on one side for him to turn around, and
      ask the therapist which side he should get out on. Which level are you thinking of?
  - role: user
    content: >-
      That would be the den. Seven steps down, rail on the left, little bathroom with a shower
      stall. The trouble is that the only chair is a recliner so low and soft that I need a running
      start to get out of it, and I'm 49 with both original hips.
  - role: assistant
    content: >-
      The recliner should probably take a vacation. He wants a seat high enough that his knees are
      no higher than his hips, with arms he can push on. Ask the team about a raised toilet seat, a
      shower chair and a long grabber, since the restrictions vary with the surgical approach. Roll
      up loose rugs, tape down cords and add night lights. Before buying equipment, see whether
      anyone nearby lends it out.
  - role: user
    content: >-
      Way ahead of you on one item. We are borrowing his walker from the Tamarack Grange. They have
      a whole closet of donated stuff and you just sign a clipboard. It has tennis balls on the feet
      already, which he finds humiliating, so I'm told I have to get those off.
    facts: [{id: F2, text: "We are borrowing his walker from the Tamarack Grange."}]
  - role: assistant
    content: >-
      Plastic glides do the same job with more dignity. Take it along to the hospital so the
      therapist can set the height and check that it locks open properly. Before then, walk it
      through the house yourself, especially the bathroom doorway, which is where people discover
      that it doesn't fit. A clip-on bag is useful too, because he won't have a free hand for
      carrying things.
  - role: user
    content: >-
      Good call. The other hazard is Biscuit, his beagle, who sleeps in doorways and believes every
      dropped object is food. Dad will not hear of sending him away. Honestly I think the dog is the
      reason he agreed to the operation, since he can't manage their walk anymore.
  - role: assistant
    content: >-
      Then Biscuit is part of the recovery plan. Use a baby gate to keep him out of the walking
      route, put a bell on his collar, and have someone else handle the leash until the therapist
      says otherwise. Keep him off the bed and away from the incision. Open pill bottles over a
      table, too, since a single dropped tablet can be dangerous to a dog. Who can stay overnight at
      first?
  - role: user
    content: >-
      Me for the first five nights, then my brother Curtis flies in from Denver for a week. Curtis
      means well but he once let a cactus die. After that it's neighbors dropping by. Is that
      enough? I have no feel for how helpless Dad will be.
  - role: assistant
    content: >-
      It is a reasonable plan, provided it can stretch if he is slower than expected. He will
      probably be walking short distances from the first day, but will need help with meals, socks,
      showers and keeping track of medicine. Tiredness lasts longer than people expect. Overlap with
      Curtis for half a day so he can watch the routine, and leave him a single written page on the
      refrigerator.
  - role: user
    content: >-
      One page, laminated, labeled. He'll love it. What about therapy afterward? The packet mentions
      both home visits and outpatient, and I can't tell whether we're supposed to choose or whether
      somebody chooses for us.
  - role: assistant
    content: >-
      Usually the surgical team recommends one, based on how he moves in the hospital and whether he
      can get to a clinic. Some people start at home and switch later. What you can do now is call
      his insurer and ask whether prior authorization is needed, which providers are in network, and
      how many visits are covered. Get a reference for the call and keep it with the packet.
  - role: user
    content: >-
      I actually sat on hold with them this morning, I just didn't understand what I was being told.
      His plan has approved 17 physical therapy visits. The woman said more could be requested if
      there was a documented need, and then we got cut off.
    facts: [{id: F3, text: "His plan has approved 17 physical therapy visits."}]
  - id: checkpoint
    role: assistant
    content: >-
      That means the therapist can ask for an extension by showing that he is improving but has not
      reached his goals. Mention the limit at the first session so they can space things out and
      apply before it runs out. Most of the progress comes from the exercises he does between
      appointments. Walking the dog again is exactly the sort of concrete goal therapists like to
      write down.
  - role: user
    content: >-
      Okay. Now the part that keeps me up at night. How do I tell normal recovery from something
      going wrong? I don't want to call the office about every bruise, but I really don't want to be
      the daughter who said it was probably nothing.
  - role: assistant
    content: >-
      Call 911 for chest pain, sudden shortness of breath, fainting, signs of a stroke, or severe
      hip pain with a leg that looks shorter or turned. Call the surgical team right away for calf
      pain or new swelling, fever, spreading redness, drainage from the wound, new confusion, or any
      fall. Some bruising and swelling are expected, but the trend should be toward better. If you
      are unsure, call anyway. The office would much prefer an unnecessary question to a late one.
  - role: user
    content: >-
      That's going on the fridge in red. Oh, and Dad just texted back about reactions, in all
      capitals as usual. He is allergic to an antibiotic called cefprozil. He says it gave him hives
      from neck to knees years ago and he never told anyone because it went away.
    facts: [{id: F4, text: "He is allergic to an antibiotic called cefprozil."}]
  - role: assistant
    content: >-
      Please pass that to the surgical office today and repeat it to anesthesia, because it could
      affect what they give him in the operating room. They will want to know how soon the hives
      appeared and whether he had any swelling or trouble breathing. Have it added to the pharmacy
      record as well. On the day, check that it is on his wristband.
  - role: user
    content: >-
      Sending a portal message now. You mentioned confusion. My grandmother got very strange after
      an operation, thought the nurses were stealing her shoes. Is there anything we can do to head
      that off?
  - role: assistant
    content: >-
      That sounds like delirium, which is fairly common in older adults after surgery and usually
      temporary. Tell anesthesia that it worries you. Families can help by making sure he has his
      glasses and hearing aids, opening the blinds in the daytime, encouraging fluids as allowed,
      and protecting his sleep. You know his normal self better than the staff do, so speak up if he
      seems unusually muddled or unusually quiet. Be frank with them about any alcohol, too.
  - role: user
    content: >-
      One beer with the ball game, and I believe him on that one. I'll pack spare hearing aid
      batteries. On the morning of surgery we have to check in at the Wexcombe Pavilion. It's an
      ungodly hour, so I'm sleeping at his place the night before to keep him away from the toaster.
    facts: [{id: F5, text: "On the morning of surgery we have to check in at the Wexcombe Pavilion."}]
  - role: assistant
    content: >-
      Good idea. Follow their fasting instructions to the letter, including whatever they say about
      clear liquids and morning pills. Pack loose pants, shoes with backs, his ID and insurance
      card, and a copy of his health care proxy if he has one. Bring a charger and something to eat
      for yourself. The wait includes preparation and the recovery room, so it runs much longer than
      the operation does.
  - role: user
    content: >-
      I'm nervous about the pain pills afterward. He'll either refuse them to prove a point or
      forget he took one and take another. There is no middle setting with this man. He once drove
      himself to urgent care with a fishhook through his thumb and stopped for gas on the way.
  - role: assistant
    content: >-
      Ask for a written schedule at discharge, and keep a log with the time of every dose. Let one
      person be in charge of the bottles. Tell him the point of pain control is to let him do his
      exercises. If he is ever hard to wake or his breathing is slow, call 911, and ask the
      pharmacist beforehand about keeping naloxone in the house.
  - role: user
    content: >-
      He did the proxy when Mom died, so that's covered. Food is my next worry. He lives on canned
      chili and saltines. I thought I'd fill the freezer, but is there anything he should be eating
      in particular?
  - role: assistant
    content: >-
      Unless he has been given a special diet, aim for some protein at every meal and plenty of
      fiber, since pain medicine and sitting around both cause constipation. Ask the team what they
      recommend for that before it starts. Appetite is often poor for a week or two, so freeze small
      portions of things he already likes. Store them at waist height so that he can reach them
      without bending.
  - role: user
    content: >-
      Homemade chili it is, with extra beans. I think that's everything. Wait, one more for the
      calendar, it was on the back page under a coffee ring. His wound check appointment is on
      February 23. That lands during my brother's shift, so he'll have to do the driving.
    facts: [{id: F6, text: "His wound check appointment is on February 23."}]
  - role: assistant
    content: >-
      Ask the therapist to show you both how to get him in and out of a car. Typically the seat goes
      all the way back, he sits down first, and then brings his legs around. If Curtis is renting,
      an ordinary sedan or small SUV is easier than anything very low or very tall. Send a list of
      questions along, including when your dad can drive again.
  - role: user
    content: >-
      That will be his first and only question. Thank you. I feel about forty percent less panicked
      than I did an hour ago.
  - role: assistant
    content: >-
      I'll take forty percent. The calls to the surgical office are the only urgent part, and the
      furniture can wait for the weekend. Let him make as many of the small decisions as you can,
      since a man who chose where the chair goes is more likely to sit in it. And line up someone to
      give you an afternoon off during that first week.
  probes:
  - {question: "Who is the surgeon of the user's father?", gold: ["Ilse Varnhagen", "Varnhagen"], facts: [F1], category: name, after: checkpoint}
  - {question: "Where is the family borrowing the walker from?", gold: ["Tamarack Grange", "Tamarack"], facts: [F2], category: place}
  - {question: "How many physical therapy visits has the plan approved?", gold: ["17", "seventeen"], facts: [F3], category: number, after: checkpoint}
  - {question: "Which antibiotic is the user's father allergic to?", gold: ["cefprozil"], facts: [F4], category: name}
  - {question: "Where must the family check in on the day of the operation?", gold: ["Wexcombe Pavilion", "Wexcombe"], facts: [F5], category: place}
  - {question: "On what date is the wound check appointment?", gold: ["February 23", "23 February", "Feb 23"], facts: [F6], category: date}
- id: medical_02
  domain: medical
  turns:
  - role: user
    content: >-
      I've finally got a neurology referral for my migraines after two years of asking, and I'm
      terrified I'll waste it. I get twenty minutes. Whenever a doctor asks how often I get them I
      say "oh, now and then" and smile, and then I go and cry in the car park. Can you help me
      prepare properly?
  - role: assistant
    content: >-
      Yes. Lots of people play things down in the room, so the trick is to let a piece of paper do
      the talking. We can build a single page covering how often they come, what they're like, what
      you have tried and what they cost you. A diary kept between now and then will supply the
      numbers. Before we start, has anything about the headaches changed suddenly or recently?
  - role: user
    content: >-
      No, same beast since I was nineteen, it just visits more. I'm 34 now. My referral is to the
      Aldermoor Headache Clinic. The letter says about seven weeks' wait, and to bring a diary, but
      doesn't say what should be in it.
    facts: [{id: F1, text: "My referral is to the Aldermoor Headache Clinic."}]
  - role: assistant
    content: >-
      Seven weeks is enough for a useful record. Keep it simple enough to fill in when you feel
      awful. Each day, note whether you had any headache, how much it stopped you doing, and what
      you took. Add your period if you have one. Record the clear days as well, since a blank could
      mean either that you were fine or that you forgot. A traffic light works well: green for
      carrying on, amber for struggling through, red for stopped.
  - role: user
    content: >-
      I tried an app once and it asked me forty questions about cheese while I was lying on the
      bathroom floor. Paper it is. I did go back through my texts to count cancellations and
      complaints. Last month I had a headache on 13 days. I would have guessed far fewer.
    facts: [{id: F2, text: "Last month I had a headache on 13 days."}]
  - role: assistant
    content: >-
      That gap is very common, because people remember the worst attacks and discount the rest. Put
      the count at the top of the page, and say that it's reconstructed from messages. At that
      frequency it is reasonable to ask about preventive treatment, as well as something to take
      when one starts. Now describe a typical attack to me from the very beginning, including
      anything that happens before the pain.
  - role: user
    content: >-
      The day before, I yawn constantly and can't find words for things. Then the pain starts behind
      my left eye and thumps when I move. Light is horrible, I feel sick, and it lasts a day or two.
      Maybe one time in four I get a shimmering zigzag first that spreads across my vision for
      twenty minutes or so. Afterwards I feel as though I've been through a car wash without the
      car.
  - role: assistant
    content: >-
      That is a very clear account, and you can use it almost word for word. The zigzag sounds like
      what doctors call aura, though that's for them to confirm. Note how gradually it spreads and
      that it clears completely. It matters for one thing that shouldn't wait: contraceptives
      containing oestrogen are usually avoided in people who have migraine with aura. Are you using
      any hormonal contraception?
  - role: user
    content: >-
      Copper coil, so no hormones. Nobody has ever asked me that, though. As for what I've tried,
      there was a beta blocker that made me feel like I was wading through soup, and one that began
      with A that I gave up after ten days because I slept through my alarm.
  - role: assistant
    content: >-
      The specialist will want the exact names, the highest dose you reached, how long you took
      each, and why you stopped. There's a difference between a medicine that didn't work and one
      you couldn't tolerate, and access to some newer treatments depends on that history being
      documented. Your surgery or pharmacy can print the dispensing record. Do you use the same
      chemist each time?
  - role: user
    content: >-
      Always, they know me by sight, which is a bit bleak. I collect my prescriptions from
      Quennell's Pharmacy. I'll ask on Saturday. For the attacks I have sumatriptan, which works if
      I take it early, and I top up with the supermarket stuff that has caffeine in it.
    facts: [{id: F3, text: "I collect my prescriptions from Quennell's Pharmacy."}]
  - role: assistant
    content: >-
      Count the days on which you take anything at all, including the supermarket tablets. Using
      triptans or combination painkillers on ten or more days a month, over several months, can
      itself make headaches more frequent. It's a well-known trap and nobody's fault. If you think
      you are near that, talk to the pharmacist or your GP now instead of trying to sort it out
      alone, and stay within the limits on the labels in the meantime. Record it honestly even if
      the number embarrasses you, because it changes the plan. Also note how you felt two hours
      after each dose, and whether the headache came back the following day.
  - role: user
    content: >-
      Oh. I might be near that. Okay.
  - role: assistant
    content: >-
      Then it's good to have found out, because it is one of the more fixable parts of the picture.
      You were doing what you had to in order to get through the day. Book the GP for that one
      question. Shall we move on to what the attacks cost you? It's the part people most often leave
      out, and it has a real influence on treatment.
  - role: user
    content: >-
      I'm a piano tuner, so you can imagine. I can't do the job at all with one coming on, every
      note goes in like a nail. Cancelled jobs cost me 2,960 pounds last year. I'm self-employed, so
      there's no sick pay, and one school has stopped ringing me.
    facts: [{id: F4, text: "Cancelled jobs cost me 2,960 pounds last year."}]
  - role: assistant
    content: >-
      Put that in just as plainly. Add what you've missed outside work, and anything you no longer
      plan in case you are ill. The clinic may give you a disability questionnaire, and you can look
      one up and complete it beforehand. Answer for how things really are, counting the days when
      you worked at half speed. If it has been affecting your mood, that belongs on the page too.
  - role: user
    content: >-
      I missed my friend Roisin's hen weekend and half of Christmas. Mood is all right, mostly just
      fed up. Should I be listing triggers? Everybody I meet has a theory. My mother-in-law thinks
      it's the wifi.
  - role: assistant
    content: >-
      Mention only those you're fairly sure of. Hunting for triggers can take over your life, and
      some apparent ones are really early symptoms, such as craving chocolate because an attack has
      already begun. The patterns most worth noticing are dull ones: changes in sleep, missed meals,
      alcohol, caffeine, periods, and the let-down after a busy spell. You can leave the wifi on.
  - role: user
    content: >-
      Missed meals, definitely, I forget lunch when I'm inside a piano. And there's one odd thing
      I'm certain about. The one smell that always sets off an attack is linseed oil. I have to ask
      customers about it before I go, and they think I'm mad.
    facts: [{id: F5, text: "The one smell that always sets off an attack is linseed oil."}]
  - role: assistant
    content: >-
      Sensitivity to odours is well recognised in migraine, so the neurologist won't think so. One
      line will cover it. For lunch, an alarm and something that lives permanently in your tool bag
      may do more good than any elimination diet. Does anyone else in the family get similar
      headaches, and do you have other conditions? Asthma, blood pressure and any plans for
      pregnancy all affect the choice of medicine.
  - role: user
    content: >-
      My dad had "sick headaches" and used to lie in the box room. No asthma. We might try for a
      baby in a year or two, but I haven't told anyone that, it feels like tempting fate.
  - id: checkpoint
    role: assistant
    content: >-
      Do tell this one person. Some preventives can seriously harm a pregnancy and must not be used
      without reliable contraception, and others need stopping months before you try. Knowing your
      timescale lets them choose something that fits it. You can also ask what would be available
      for attacks while pregnant or breastfeeding, so that you aren't left working it out at the
      time.
  - role: user
    content: >-
      Right, it goes on the page. Will they scan me? Part of me wants a scan just so someone can
      point at something, and part of me is frightened of what they'd be pointing at.
  - role: assistant
    content: >-
      They may well not. Migraine is diagnosed from the history and an examination, and it doesn't
      show up on a scan. With a long, typical pattern and normal findings, imaging tends to turn up
      only harmless oddities that cause worry. They will probably look at the backs of your eyes and
      test your reflexes and balance. If you're afraid of something specific, say its name, so that
      they can tell you why they are or aren't concerned.
  - role: user
    content: >-
      Is there anything harmless I can be getting on with? My cupboard is full of things people have
      given me: magnesium, a roll-on that smells of toothpaste, some pink glasses, a sort of frozen
      hat. I draw the line at the ear piercing my cousin keeps sending me videos about.
  - role: assistant
    content: >-
      Your line is in the right place, as there's no good evidence for the piercing. The frozen hat
      is fine if it's soothing. Magnesium has some modest evidence behind it, but check with the
      pharmacist first and list it with your medicines. I would avoid starting several things at
      once just now, because you want the diary to show your ordinary state. Getting up at the same
      time every day, weekends included, is free and as likely to help as anything in the cupboard.
  - role: user
    content: >-
      And while I'm waiting, what would mean I shouldn't wait?
  - role: assistant
    content: >-
      Ring 999 for a headache that becomes severe within a minute or so, or one with weakness, a
      drooping face, slurred speech, confusion, a seizure, loss of vision, or fever and a stiff
      neck. Get urgent advice the same day for aura that lasts over an hour, an attack that goes
      beyond three days, vomiting that stops you keeping fluids down, or a headache after a blow to
      the head. Anything that feels quite unlike your usual pattern deserves a call. Don't drive
      while your vision is affected, which is worth planning for given how much you travel between
      jobs.
  - role: user
    content: >-
      I've sat in a few lay-bys. Now, questions. I've written down nineteen, which I realise is
      about one a minute.
  - role: assistant
    content: >-
      Choose three and keep the others in reserve. I would ask what the diagnosis is, what the plan
      is both for prevention and for attacks, and what happens if that plan doesn't work. The last
      is the one people forget. Find out how long to give a treatment before judging it, what counts
      as success, and whether you can contact a specialist nurse without needing a fresh referral.
  - role: user
    content: >-
      What does count as success? I've been picturing never having one again, and I suspect you're
      about to tell me otherwise.
  - role: assistant
    content: >-
      Some people do get close to that, but a preventive is usually considered to be working if it
      roughly halves the number of migraine days, or makes the attacks much easier to treat. It
      often takes two or three months at a proper dose to tell, and the first choice isn't always
      the right one. That's why it's worth continuing the diary afterwards. A gradual improvement is
      surprisingly hard to notice from inside.
  - role: user
    content: >-
      Half would give me my life back, to be honest. My husband's away that whole month, but I don't
      want to go alone. The friend coming with me to the appointment is Marisol Teague. She's a
      stage manager and is frightened of nobody.
    facts: [{id: F6, text: "The friend coming with me to the appointment is Marisol Teague."}]
  - role: assistant
    content: >-
      She sounds ideal. Give her two jobs: taking notes, and speaking up if she hears you say "now
      and then". Let her read the page beforehand, bearing in mind that it includes your plans for a
      baby. Before you leave the room, repeat the plan back in your own words and ask to be copied
      in on the letter to your GP.
  - role: user
    content: >-
      What if I'm having a really good day and I look completely fine? That's my actual nightmare,
      bouncing in there all rosy.
  - role: assistant
    content: >-
      Headache specialists see most of their patients between attacks, and they expect you to look
      well. You don't have to perform being ill. Hand over the page as you sit down and say, "I tend
      to understate this, so I've written it out." If you happen to be having an attack that day, go
      if you can travel safely with your friend, and ask for somewhere dim to wait.
  - role: user
    content: >-
      I'm going to practise that sentence in the van. Thank you. I've ruled the first week of the
      diary on the back of an invoice and today is, for the record, green.
  - role: assistant
    content: >-
      A good one to start with. Keep it by your toothbrush with a pen, and if you miss a day, leave
      it marked as unknown instead of guessing. So this week it's the GP about the painkillers, and
      the printout on Saturday. Once you have a month of entries, we can turn them into the top
      three lines of your page.
  probes:
  - {question: "Which clinic has the user been referred to?", gold: ["Aldermoor Headache Clinic", "Aldermoor"], facts: [F1], category: place}
  - {question: "On how many days did the user have a headache last month?", gold: ["13 days", "13", "thirteen"], facts: [F2], category: number, after: checkpoint}
  - {question: "From which pharmacy does the user collect prescriptions?", gold: ["Quennell's Pharmacy", "Quennell's", "Quennell"], facts: [F3], category: place}
  - {question: "How much money did the user lose through cancelled jobs last year?", gold: ["2,960 pounds", "2,960"], facts: [F4], category: amount}
  - {question: "Which smell always sets off an attack for the user?", gold: ["linseed oil", "linseed"], facts: [F5], category: object, after: checkpoint}
  - {question: "Which friend is going with the user to the appointment?", gold: ["Marisol Teague", "Marisol", "Teague"], facts: [F6], category: name}
- id: medical_03
  domain: medical
  turns:
  - role: user
    content: >-
      Our son Theo is five and starts school in six weeks. He has a cashew and pistachio allergy,
      with one bad reaction at age three that ended in an ambulance. Until now he's been with me or
      my mother all day. I am trying to be calm and organised about handing him to strangers and I'm
      achieving one of the two.
  - role: assistant
    content: >-
      Organised is the one that helps him, and calm often follows it. Schools handle food allergies
      every day, but it's right to check the details. You'll want a current action plan from his
      doctor, medicine that can be reached quickly, adults who know how to use it, and sensible
      routines around food. Where are you, and when did he last see his specialist?
  - role: user
    content: >-
      We're in Melbourne. He was seen about ten months ago and has a review coming up. Theo's
      allergist is Dr. Casimir Oyelaran. He's lovely, and very fast, and I always remember my real
      question in the lift on the way down.
    facts: [{id: F1, text: "Theo's allergist is Dr. Casimir Oyelaran."}]
  - role: assistant
    content: >-
      Then let's collect the questions as we go. First, ask for a freshly signed action plan with a
      recent photo, since the school will require one. Second, have him weighed, because children
      move up to a stronger adrenaline injector as they grow and he may be around that point. Third,
      ask exactly which other nuts he can eat, so the school has a clear list. Does he have asthma?
  - role: user
    content: >-
      No asthma, a bit of eczema. He eats peanut butter and almonds happily and we've been told to
      keep those going. We have two injectors. I checked them last night in a panic. The injector we
      are giving the school has the lot number 6TR482. The form wanted that, and the expiry, which
      is well into next year.
    facts: [{id: F2, text: "The injector we are giving the school has the lot number 6TR482."}]
  - role: assistant
    content: >-
      Put a reminder in your phone a month before it expires, and don't rely on the school to
      notice. Ask where it will be kept. It should be unlocked, out of the heat, stored with his
      plan, and close enough to reach him very quickly from the classroom or the playground. Ask
      whether they hold a general-use spare as well, and what happens to the kit during sport and
      excursions.
  - role: user
    content: >-
      I have a meeting with them next week. The school's first aid officer is Bronwyn Halliday. She
      sounded sensible on the phone and said they have eight other children with injectors, which
      was oddly comforting. What should I be asking that I haven't thought of?
    facts: [{id: F3, text: "The school's first aid officer is Bronwyn Halliday."}]
  - role: assistant
    content: >-
      Ask about the days when things aren't normal. How does a relief teacher find out about him?
      Who covers first aid when she is away? How does someone on yard duty summon the kit without
      leaving him? Most slips happen when the routine changes. Then ask her to talk you through a
      reaction from start to finish. You're listening for the medicine coming to the child, because
      he should never be walked to the office, and for staff being willing to give it without
      ringing you first. Finally, ask when they last practised with a trainer device. The answers
      should go into an individual management plan that you both sign.
  - role: user
    content: >-
      I didn't know that about walking. Last time I carried him upright to the car and then back
      again when the operator told me to. Can you go over what should happen? I want to be able to
      say it in my sleep.
  - role: assistant
    content: >-
      His own plan is the authority, but in general: difficult or noisy breathing, tongue swelling,
      a tight throat, a hoarse voice, persistent cough, dizziness, or going pale and floppy all mean
      adrenaline straight away, into the outer thigh. Lay him flat, or let him sit with his legs out
      if breathing is hard, and don't let him stand. Call 000. A second dose can be given after five
      minutes if there is no improvement. If in doubt, give it. He needs hospital observation even
      if he seems to recover.
  - role: user
    content: >-
      Thank you. I hesitated last time, and I think about it a lot.
  - role: assistant
    content: >-
      Nearly every parent does the first time, when it isn't yet clear what they're looking at. You
      got him help, and you know far more now. Practising with the trainer every few months makes
      the movement automatic. If the memory keeps intruding or is costing you sleep, tell your GP,
      because that's common after a frightening event and it can be helped.
  - role: user
    content: >-
      Maybe I will. It came out of nowhere, you see, at a family lunch. His first reaction was
      caused by a dip called Verdina Spread. It looked like plain basil and nobody thought to read
      the tub. My sister-in-law still apologises every time she sees us.
    facts: [{id: F4, text: "His first reaction was caused by a dip called Verdina Spread."}]
  - role: assistant
    content: >-
      That's a useful story to tell his teacher, because it shows that the risk doesn't look like a
      nut. Cashew turns up in sauces, curries, bliss balls and many dairy-free cheeses and desserts,
      and pistachio in ice cream and filled chocolate. Nobody can be expected to remember all that,
      so the rule for a five-year-old should be simple: he eats only what comes from home or what
      you have approved.
  - role: user
    content: >-
      Should I be pushing for a nut ban? My mother thinks I should demand one. The school says it's
      "allergy aware" and asks families not to send nuts, but doesn't police lunchboxes.
  - role: assistant
    content: >-
      Their approach is in line with what allergy organisations generally recommend. Bans can't be
      enforced reliably and may make people less watchful. Serious reactions almost always come from
      eating the food, and simply sitting near it is very unlikely to cause one. So supervised
      eating, no swapping, washed hands and his own labelled bottle achieve more. I would ask that
      he sits with the other children, too, since being set apart has costs of its own.
  - role: user
    content: >-
      He'd hate a separate table, he's extremely social. He introduces himself to people at traffic
      lights. Which brings me to birthdays. There are 23 children in the class and I gather that
      each of them turns up with cupcakes at some point.
  - role: assistant
    content: >-
      Leave a box of safe treats with the teacher, clearly labelled, and let him help choose what
      goes in it, so that his option feels like a prize. Ask for a message ahead of cooking lessons
      and class parties. Craft is worth a mention as well, since donated food boxes can have crumbs
      in them. What does he understand about the allergy himself?
  - role: user
    content: >-
      He knows the names of the nuts and he'll ask "is it safe for me?", though he'd accept a yes
      from a passing dog. He has his own phrase for how it felt, too. When his mouth starts to
      react, he says he has "fizzy spiders". He said it once at the skin test as well.
    facts: [{id: F5, text: "When his mouth starts to react, he says he has \"fizzy spiders\"."}]
  - role: assistant
    content: >-
      Make sure those exact words are written in his school plan, because an adult who didn't know
      could easily take them for a game. Young children rarely describe symptoms in the way a poster
      does. At home, rehearse two things through play: saying no thank you to a friend's food, and
      telling a grown-up straight away if he feels funny. Promise that he'll never be in trouble for
      telling, even if he ate something he shouldn't have.
  - role: user
    content: >-
      That last bit is important, he hides when he thinks he's been naughty. We'll practise with his
      toy wombat. He'll also be in after-school care on Tuesdays and Thursdays. It's in the school
      hall, so I assume it's all covered by the same paperwork?
  - id: checkpoint
    role: assistant
    content: >-
      Don't assume so. Those programs are often run by a separate provider with its own staff and
      forms, and the school's first aid room may be locked by then. They'll need their own copy of
      the plan and guaranteed access to an injector. They also serve afternoon tea, which makes them
      more likely than the school to hand him food. Ask to see the menu and how they check the
      labels.
  - role: user
    content: >-
      I would never have thought of the locked room. That means we need more devices than we have,
      doesn't it? School, after care, home, and my mother's handbag.
  - role: assistant
    content: >-
      Possibly, so add it to the list for his review. Subsidised prescriptions cover a limited
      number, and extra ones can be bought at full price. Some families have one kit that travels
      with the child, but every handover is a chance to leave it behind. Whatever you settle on, try
      to keep to a single brand, since the instructions differ, and never leave one in a parked car.
  - role: user
    content: >-
      And the canteen? He's desperate to do a lunch order, because his cousin Mila does and it comes
      in a paper bag with her name on it. The school canteen is known as the Hungry Bilby.
      It's run by parent volunteers on a roster.
    facts: [{id: F6, text: "The school canteen is known as the Hungry Bilby."}]
  - role: assistant
    content: >-
      Talk to the canteen manager and see whether there are one or two sealed items whose labels you
      can check yourself. With rotating volunteers, a fixed order that never changes is safer than a
      list of things to avoid. Ask them to ring you instead of substituting if it's out of stock.
      And if you aren't satisfied, you could supply the food and let the canteen supply the paper
      bag, which may be the part he really cares about.
  - role: user
    content: >-
      Okay. My husband Raf wants to know about the treatment where they give tiny amounts every day.
      He read an article and now thinks we're negligent for not doing it. He suggested we could try
      with a crumb.
  - role: assistant
    content: >-
      Please don't try that at home, since even a crumb could cause anaphylaxis. What he read about
      is oral immunotherapy, which uses measured doses under specialist supervision. It can raise
      the amount a child tolerates, but it isn't a cure, reactions during treatment are common, and
      the evidence for tree nuts is thinner than for peanut. It is a perfectly good question for the
      review, including whether any trials are recruiting. You aren't negligent for following the
      standard advice.
  - role: user
    content: >-
      I'll show him that. Is there any chance Theo just grows out of it?
  - role: assistant
    content: >-
      Some children do, though it's a minority with tree nuts, far fewer than with milk or egg. The
      specialist will follow his test results over time and may offer a supervised food challenge if
      they fall enough. The size of a skin test says something about how likely a reaction is, but
      not how severe it would be. For now I'd plan on it staying, and treat anything else as good
      news.
  - role: user
    content: >-
      Fair enough. And play dates? I don't want to be the mother who arrives with a binder, but I
      am, in my heart, the mother with the binder.
  - role: assistant
    content: >-
      Host the first one, or stay for a coffee. When you do leave him, give the other parent three
      things: his snack, his kit and a two-minute go with the trainer. Most people are relieved to
      be shown. Ask directly whether they feel comfortable, and make it easy to say no. For parties,
      send a message a few days ahead and offer to bring his piece of cake.
  - role: user
    content: >-
      Two minutes, no binder. I can try. We've ordered him a medical bracelet with sharks on it, and
      he's been wearing the paper sizing strip for three days. There's also a practice morning, so
      he can see where everything is. His school orientation visit is on 21 January.
  - role: assistant
    content: >-
      Take his kit along and treat it as a dress rehearsal. Let him see where it will live and meet
      the person who looks after it, then spend the rest of the time on the things every child cares
      about, like the toilets and the climbing frame. Check that he can open his own lunchbox, as a
      child who can't is more likely to be offered someone else's food.
  - role: user
    content: >-
      How do I keep from passing my nerves on to him? He watches my face like a hawk.
  - role: assistant
    content: >-
      Talk about it in the voice you use for seatbelts: this is what we do, every time, and then we
      get on with the day. Keep the frightening stories for when he's out of earshot, including at
      the school meeting. If he asks hard questions, answer briefly and truthfully, and tell him
      that the grown-ups know what to do. On the first morning, make the goodbye short and cheerful.
  - role: user
    content: >-
      Short and cheerful, then fall apart around the corner. I've got a page and a half of notes
      here, and for the first time it looks like a list of jobs instead of a wall.
  - role: assistant
    content: >-
      Around the corner is where you'll find the other parents. Ring the after-school provider
      first, as that's the biggest unknown, and confirm that the medical review falls before term
      starts. Then ask the teacher for a five-minute chat at the end of the second week, to see how
      the arrangements are working once real children have been added.
  probes:
  - {question: "Who is Theo's allergist?", gold: ["Casimir Oyelaran", "Oyelaran"], facts: [F1], category: name}
  - {question: "What is the lot number of the injector for the school?", gold: ["6TR482"], facts: [F2], category: code}
  - {question: "Who is in charge of first aid at the school?", gold: ["Bronwyn Halliday", "Halliday", "Bronwyn"], facts: [F3], category: name, after: checkpoint}
  - {question: "What was the name of the dip that caused Theo's first reaction?", gold: ["Verdina Spread", "Verdina"], facts: [F4], category: name}
  - {question: "What does the boy say he has when his mouth starts to react?", gold: ["fizzy spiders"], facts: [F5], category: phrase, after: checkpoint}
  - {question: "What is the school canteen called?", gold: ["Hungry Bilby", "Bilby"], facts: [F6], category: place}
- id: medical_04
  domain: medical
  turns:
  - role: user
    content: >-
      I drive a truck for a living and the medical examiner sent me for a sleep study on account of
      my neck size. Now they tell me I have apnea and they've given me a machine. Had it nine
      nights. Hate it. Wife says ask the computer before I put it in the lake.
  - role: assistant
    content: >-
      Your wife has saved a lot of people some paperwork. Hating it at nine nights is very common,
      and most of the reasons can be fixed. We can go through what bothers you one thing at a time
      and work out what to ask the sleep clinic for. First, though, given your job: are you getting
      drowsy at the wheel?
  - role: user
    content: >-
      Not driving right now, I'm on yard duty until I show thirty days on the thing. Before that I'd
      have said no, but I was going through a lot of sunflower seeds to stay sharp. My sleep study
      showed 43 breathing pauses per hour. Doctor acted like that was a lot.
    facts: [{id: F1, text: "My sleep study showed 43 breathing pauses per hour."}]
  - role: assistant
    content: >-
      It is a lot, and falls in the range they call severe. Each time, your airway closes, your
      oxygen dips and your brain wakes just enough to open it again. You don't remember any of it,
      but you never get a long stretch of rest, and it strains the heart. The machine holds the
      airway open with air pressure. Until you're treated, take drowsiness seriously in your own car
      and around yard equipment too. What's the worst part of wearing it?
  - role: user
    content: >-
      Leaks. Blows in my eye all night and makes a noise like a whoopee cushion when I roll over. I
      crank the straps down and wake up with a dent in my nose. The mask they gave me is called the
      Solano Drift. Covers the nose and mouth both.
    facts: [{id: F2, text: "The mask they gave me is called the Solano Drift."}]
  - role: assistant
    content: >-
      Tightening often makes it worse, because the cushion needs to inflate a little to seal.
      Tonight, loosen everything, lie down the way you sleep, and turn the air on. Lift the mask
      just off your face, let it settle, and snug the straps only until the leak stops. Wash the
      cushion daily, since skin oil makes it slide. Air in the eye and a sore bridge usually mean
      the size or shape is wrong, and if the skin breaks, call the clinic. Do you have a beard?
  - role: user
    content: >-
      Since 1994. It's not up for discussion.
  - role: assistant
    content: >-
      Then we'll work around it. Beards make it harder to seal a mask that covers the mouth. Many
      bearded people do better with nasal pillows, which are small cushions that sit at the nostrils
      and touch hardly any hair, though you have to be able to breathe through your nose. There are
      also foam cushions and fabric liners. Most suppliers will exchange a mask free in the first
      month, so call soon. Who set you up?
  - role: user
    content: >-
      Some outfit in a strip mall. Kid fitted me sitting up in a chair in about four minutes. My
      equipment supplier is Redfern Home Medical. I've got their magnet on the fridge. Nose works
      okay except in the mornings, when my whole head is dry as a boot.
    facts: [{id: F3, text: "My equipment supplier is Redfern Home Medical."}]
  - role: assistant
    content: >-
      Ask for a refit lying down with the pressure running, and say that you want their respiratory
      therapist. The dryness is partly from the leak, since the machine blows harder to make up for
      it, and partly a matter of humidity. That's a comfort setting you can change yourself. Go up
      one step every couple of nights. If water starts collecting in the hose, you've gone too far
      for the room, and a heated hose will solve it.
  - role: user
    content: >-
      There's a tank on the side. I didn't know you were supposed to put anything in it.
  - role: assistant
    content: >-
      That may be the easiest win of the day. Fill it to the line with distilled water, and empty it
      each morning to dry. Wash it and the hose weekly in warm water with mild soap. You'll see ads
      for ozone cleaning gadgets, which you don't need and which can damage the machine and irritate
      your lungs. Always empty the tank before you move the unit, or water can run into the motor.
  - role: user
    content: >-
      Well, I feel smart. Next thing. When I first put it on I feel like I can't get enough air, and
      I get kind of panicky. I'm not a panicky person. I hauled propane for six years. My buddy Earl
      says there's a secret menu where you can change the pressure.
  - role: assistant
    content: >-
      Leave Earl's menu alone and have the clinic make any pressure changes, as they can see your
      data and often do it remotely. Do tell them that exact symptom. Many machines start very low
      and ramp up, and for a big man that gentle start can feel like breathing through a straw. They
      can raise it or shorten the ramp. The panic is a reflex and says nothing about your nerve. It
      fades with practice, so wear the mask for twenty minutes in the evening with the air running
      while you watch something. Take it off whenever you want. The aim is for your body to find it
      boring.
  - role: user
    content: >-
      I can watch the fishing channel in it, give the dog a scare. There's a nurse at the sleep
      place who said to call anytime and I didn't want to bother her. The sleep clinic nurse is
      named Delphine Arkwright. She's the only one in the whole deal who talked to me like a person.
    facts: [{id: F4, text: "The sleep clinic nurse is named Delphine Arkwright."}]
  - role: assistant
    content: >-
      She meant it, and the first couple of weeks are when a call does the most good. Give her three
      points: the mask leaks into your eye, you feel short of air at the start, and your license
      depends on getting this right. Ask her to look at your leak rate and how many events are left.
      How long are you managing to keep it on?
  - role: user
    content: >-
      App says two hours and change most nights. Best was five. Half the time I wake up and it's on
      the floor and I have no memory of it. What do I need for the examiner?
  - role: assistant
    content: >-
      The usual benchmark is at least four hours a night on 70 percent of nights, but confirm with
      your examiner what period they want and in what form. Your insurer probably has a similar rule
      for paying for the machine. Treat that as a minimum, since you're only protected while it's
      on, and apnea is often worst toward morning. Pulling it off in your sleep tends to stop once
      the leaks and dryness do. If you wake up without it, put it back on.
  - role: user
    content: >-
      That five-hour night, I'll admit, I woke up and didn't have a headache. Didn't know I'd been
      having one until it was gone. Anyway the clock's ticking. My temporary medical card runs out
      on May 16. After that I'm sweeping the yard for good.
    facts: [{id: F5, text: "My temporary medical card runs out on May 16."}]
  - role: assistant
    content: >-
      Hang on to that morning, because it's a preview. Work backward from the deadline: book the
      exam at least a week before it, and ask the clinic for the usage report and a doctor's letter
      a week before that. Check whether your rough first nights count against you, or whether
      they'll take the most recent stretch. Getting the mask changed this week gives you the most
      room.
  - role: user
    content: >-
      Say I get back on the road. I'm out four nights a week in a sleeper cab. How's that supposed
      to work? Half the places I park don't let you idle.
  - id: checkpoint
    role: assistant
    content: >-
      Plenty of drivers do it. You can run it from an inverter, the manufacturer's own DC adapter,
      or a separate battery pack that charges while you drive. The heated humidifier uses most of
      the power, so size the battery with that in mind. Ask your shop what they allow and have them
      do any wiring. Strap the machine down below the level of your head, and carry a spare cushion
      and filters.
  - role: user
    content: >-
      Our trucks have the bunk outlets, I'll ask Manny in the shop what they're good for. Does it
      still count my hours if there's no signal? I go through parts of Wyoming where there's not
      even radio.
  - role: assistant
    content: >-
      Yes, the machine stores the data and sends it when it has a signal again. Many also write to a
      memory card, so check that one is in the slot, and take it to appointments as a backup. If you
      ever buy a second travel unit, make sure its hours can be reported too, or your nights on the
      road will look as if you skipped them.
  - role: user
    content: >-
      What about when I've got a cold? I get one every winter that hangs on till about Easter. And I
      sleep on my stomach a good part of the night, with one arm under the pillow, so the hose ends
      up around my neck like I'm being roped at a rodeo.
  - role: assistant
    content: >-
      Keep your present mask as a spare, since one that covers the mouth is handy when your nose is
      blocked. Saline spray and extra humidity help too. Call the clinic if you get ear or sinus
      pain, and don't wear it if you're vomiting. For the rodeo, ask to see masks where the hose
      connects at the top of the head, and run it over the headboard or through a hook above the
      bunk. Sleeping with your face at the edge of the pillow leaves room for the mask to hang free.
  - role: user
    content: >-
      Is this forever? If I dropped forty pounds could I give it back? And what about that implant
      they advertise during the ball game, where the guy just clicks a remote?
  - role: assistant
    content: >-
      Losing weight often makes apnea milder and sometimes clears it, but with a severe case many
      people still need treatment. You'd need a repeat study before stopping. Your doctor can
      discuss help with weight, including medication. The implant involves surgery and has
      eligibility rules, and it's generally for people who have given the machine a real try. Dental
      devices are another option, mostly for milder cases. None of these would be in place in time
      for your exam.
  - role: user
    content: >-
      Figured. What about a couple beers or one of those PM pills to knock me out so I don't notice
      the mask?
  - role: assistant
    content: >-
      I'd skip both. Alcohol relaxes the throat and makes apnea worse, especially if the mask ends
      up on the floor. The PM pills usually contain an antihistamine that dries you out further and
      can leave you groggy the next day, which is a hazard in your line of work. If you still can't
      fall asleep once the mask is sorted out, tell the sleep doctor and remind them that you drive
      commercially.
  - role: user
    content: >-
      You're no fun. I do most of my coffee after lunch, I suppose that's next. Thermos holds a half
      gallon.
  - role: assistant
    content: >-
      I'm afraid so. Move it toward the morning, and cut down gradually to avoid headaches. You may
      find you want less once you're really sleeping. Keeping roughly the same bedtime helps, and
      yard duty is a rare chance to do that. Use the machine for naps as well. Mention any blood
      pressure pills to your regular doctor, because readings sometimes come down with treatment and
      they'll want to keep an eye on it.
  - role: user
    content: >-
      I take the one. Lorna's reading over my shoulder and wants it known that she's slept in the
      sewing room for three years because of the snoring, and she used to lie there listening for me
      to start breathing again. I didn't know that last part.
  - role: assistant
    content: >-
      That's a long time to be keeping watch, Lorna. When the treatment is working, the snoring
      should stop almost entirely, and the machine is about as loud as a quiet fan. You can be a
      real help here, since you'll notice leaks or snoring through the mask before he does, and
      those are worth reporting. It might be good for you to go along to the refit.
  - role: user
    content: >-
      She says try and stop her. She's also put a bribe on the table. If I pass the exam, she is
      taking me fishing at Lake Ossawinna. I've been after her to go there since our twentieth
      anniversary.
    facts: [{id: F6, text: "If I pass the exam, she is taking me fishing at Lake Ossawinna."}]
  - role: assistant
    content: >-
      Then the machine may get near the water after all, just not in it. For tonight: fill the tank,
      wash the cushion, loosen the straps and do twenty minutes in front of the television.
      Tomorrow, call the nurse and the supplier. Don't judge it by any single night, only by whether
      this week's hours are better than last week's.
  - role: user
    content: >-
      All right. It gets a stay of execution. Going to the store for the water.
  - role: assistant
    content: >-
      It's usually on the bottom shelf near the drinking water, or by the laundry supplies. Check
      that the label says distilled, since spring water will leave scale in the tank. Get two jugs,
      so that one can go in the truck when you're cleared, and let Lorna drive if you're feeling
      tired.
  probes:
  - {question: "How many breathing pauses per hour did the sleep study show?", gold: ["43", "forty-three"], facts: [F1], category: number}
  - {question: "What is the name of the mask that the user was given?", gold: ["Solano Drift", "Solano"], facts: [F2], category: name, after: checkpoint}
  - {question: "Which company supplies the user's equipment?", gold: ["Redfern Home Medical", "Redfern"], facts: [F3], category: name}
  - {question: "What is the name of the sleep clinic nurse?", gold: ["Delphine Arkwright", "Arkwright", "Delphine"], facts: [F4], category: name}
  - {question: "On what date does the user's temporary medical card expire?", gold: ["May 16", "16 May"], facts: [F5], category: date, after: checkpoint}
  - {question: "At which lake will the user go fishing after passing the exam?", gold: ["Lake Ossawinna", "Ossawinna"], facts: [F6], category: place}
- id: medical_05
  domain: medical
  turns:
  - role: user
    content: >-
      I'm the new practice manager at a rural family clinic, three doctors and two nurses. Last
      month we had a near miss: an abnormal blood result sat unread for weeks. The patient is fine,
      thankfully. The partners have asked me to review how we handle test results. I came from hotel
      management, so please assume nothing. I won't share any patient details.
  - role: assistant
    content: >-
      Good, we won't need any. Missed results are one of the best-known risks in primary care, and
      they nearly always come from gaps in the process. Think of a loop with four parts: the test is
      ordered, the result comes back, a clinician acts on it, and the patient is told. Your job is
      to make a break at any point visible. Has the patient been told what happened, and do you know
      where this one stalled?
  - role: user
    content: >-
      Yes, the senior partner phoned and apologised the same day. It was ordered by a locum who
      finished with us that Friday, so it went to an inbox nobody opens. When I got into it, I felt
      ill. The locum's inbox held 137 unread results. The doctors went through them all that
      evening.
    facts: [{id: F1, text: "The locum's inbox held 137 unread results."}]
  - role: assistant
    content: >-
      That was the right immediate response. Now check for other orphaned inboxes, belonging to
      former locums, trainees and retired partners, and for any folder where results land when the
      system can't match them to a patient. Have a clinician review whatever you find, and record
      what was done. The partners should also check with their indemnity insurer whether the
      incident needs to be reported. How do the results reach you?
  - role: user
    content: >-
      Mostly electronically. Our blood samples are processed by Kestermann Laboratories. A courier
      collects at noon and four, and results drop into the software overnight. X-ray reports come
      from the district hospital, and some of those still arrive by fax, which I had thought was a
      museum exhibit.
    facts: [{id: F2, text: "Our blood samples are processed by Kestermann Laboratories."}]
  - role: assistant
    content: >-
      Each route is a separate place for something to get lost, so draw them all. The best way is to
      follow a few real tests from beginning to end, sitting beside each person who touches them.
      Ask what they do when it's busy, and what they do when something looks wrong. You'll find that
      the actual process differs from the one the partners would describe, and probably includes a
      sticky note on which everything depends.
  - role: user
    content: >-
      I've already met the sticky note. It belongs to Joyce on reception, who has been here 26 years
      and keeps a private list of people she's worried about. Everyone is a bit defensive at the
      moment. They think I'm looking for someone to blame.
  - role: assistant
    content: >-
      Say plainly that you aren't, and then prove it by how you treat the first person who admits a
      mistake. Joyce's list is evidence that she saw the gap before anyone else, so ask her to help
      design its replacement. It also helps if the work isn't known as "the investigation". I
      suggest calling the improvement project Operation Kingfisher. A neutral label lets people
      raise it without referring to the incident each time.
    facts: [{id: F3, text: "I suggest calling the improvement project Operation Kingfisher."}]
  - role: user
    content: >-
      I like that, I'll put it on the folder. So what does good look like? In a hotel I'd say that
      no request is closed until the guest confirms it, and every shift hands over its open items.
  - role: assistant
    content: >-
      You've just described most of it. Every test has a named clinician responsible for it, and
      every clinician has a named deputy for days away. Inboxes are reviewed each working day. Each
      result gets an explicit instruction, such as no action, repeat, or book an appointment, and
      any resulting task has an owner and a due date. Patients are told all results, including
      normal ones. Finally, somebody regularly compares what was ordered with what came back. That
      last step is the one most clinics lack, because a result that never arrives makes no noise at
      all. The doctors must decide the clinical rules, while you make sure that there's always
      someone to apply them.
  - role: user
    content: >-
      We currently tell people "if you don't hear from us, it's fine". It's actually printed on a
      card.
  - role: assistant
    content: >-
      That card is the first thing I would retire, since it makes a lost result look exactly like a
      normal one. Replace it with something like: "We will contact you about every test. If you
      haven't heard by the date below, please call us." The patient then becomes a last safety net.
      Check their phone number when the sample is taken, and ask whether you may leave a message or
      send a text.
  - role: user
    content: >-
      Reception will say that means hundreds more calls. A lot of our patients are farmers with no
      signal, or elderly and don't text. I do have a little money for this. The partners approved a
      budget of 7,900 dollars for the changes. That has to cover any extra hours as well as
      software.
    facts: [{id: F4, text: "The partners approved a budget of 7,900 dollars for the changes."}]
  - role: assistant
    content: >-
      Count the calls they already get from people chasing results, as some of that work will
      disappear. Normal results can go by text or portal for those who want it, and by letter for
      the rest, once a clinician has released them. Keep phone calls for things that need
      discussion. I would spend on protected staff time before software, because your existing
      system very likely has tracking reports that nobody has switched on.
  - role: user
    content: >-
      What are receptionists allowed to say? At the moment people ask "is it bad?" and they squint
      at the screen and do their best.
  - role: assistant
    content: >-
      That's unfair on them and unsafe. They should confirm the caller's identity, read out the
      clinician's comment exactly, and offer a call back for any question beyond it. If there's no
      comment, the result hasn't been reviewed and they shouldn't characterise it. They also need to
      see whether any tests from the same visit are still outstanding. If a caller says they feel
      worse, that goes to a nurse or doctor whatever the result says.
  - role: user
    content: >-
      That'll be a relief to them. What about the really urgent ones? I asked what happens if the
      lab finds something dangerous at nine at night and got three different answers, one of which
      was a phone number for a doctor who has moved to Portugal.
  - role: assistant
    content: >-
      Fix that today, ahead of everything else. Ask the laboratory what contact details it holds for
      you and what it does when nobody answers. Give it one number that always reaches the clinician
      on call, plus a fallback, and arrange a test call after hours. In the daytime, whoever takes
      such a call should write the result down, read it back, and interrupt a doctor in person. It
      must never be left as a message.
  - role: user
    content: >-
      Emailing them now, and I'll ring after lunch. I'll need a clinical ally for all this, and I
      think I have one. The nurse who will lead the weekly checks is Imogen Sarkody. She used to
      work in a blood bank and regards the rest of us as dangerously casual.
    facts: [{id: F5, text: "The nurse who will lead the weekly checks is Imogen Sarkody."}]
  - role: assistant
    content: >-
      Perfect background. Block the time in her schedule, and train a second person so that it
      survives her holidays. She'll need three lists: tests ordered with no result, results not yet
      reviewed, and follow-up tasks past their date. The first will be long and messy to begin with,
      full of duplicates and people who never went. Have a doctor decide which kinds to chase first,
      such as biopsies and anything ordered urgently.
  - role: user
    content: >-
      And when we can't get hold of someone? I've seen notes that just say "tried, no answer" and
      then nothing further, forever.
  - id: checkpoint
    role: assistant
    content: >-
      Make it a rule that an unanswered call never closes a task. The clinician sets the urgency,
      and that determines the steps: calls at different times of day, another method, an approved
      contact, then a letter. For something dangerous it may mean sending help to the house that
      same day. If the steps run out, the task goes back to the clinician for a decision, and each
      attempt is recorded with its time.
  - role: user
    content: >-
      Now the doctors. They're good people, and they are drowning. One does her inbox at eleven at
      night. If I turn up with a policy saying they must clear it daily, I think she might actually
      resign.
  - role: assistant
    content: >-
      Then arrive with something to give. Ask her to show you what is in it, since clinical inboxes
      are often padded with duplicates, notifications and paperwork that someone else could handle.
      Strip those out, and put a results slot into the appointment book during the day. It costs a
      consultation or two, and the partners should make that trade openly. Tired people reviewing
      results at midnight are a risk in their own right.
  - role: user
    content: >-
      I can sell that. We have another locum coming for the whole of lambing season, when apparently
      everyone gets injured. How do I stop the same thing from happening again?
  - role: assistant
    content: >-
      Treat it like checking a guest in and out. On arrival, they're paired with a permanent doctor
      and shown how results are handled. On their last day, they hand over anything outstanding, and
      their inbox is redirected before they leave the building. Then send a test message to confirm
      that the redirect works. Look in the old inbox weekly for a couple of months, because some
      reports take that long.
  - role: user
    content: >-
      What about tests the hospital orders? We get copies of those, and letters ending "GP to follow
      up" in the fourth paragraph. Our doctors assume the specialist is dealing with it, and I have
      a horrible feeling the specialist assumes the reverse.
  - role: assistant
    content: >-
      That feeling is well founded. The usual principle is that whoever orders a test is responsible
      for it until someone else has clearly accepted the job, but a doctor who sees an alarming copy
      should still make sure that it's in hand. Have each incoming letter read for requests, and
      turn every request into a dated task. Pay particular attention to scans that recommend a
      repeat in six or twelve months, since nobody's memory lasts that long. If the hospital often
      passes work over unclearly, collect a few examples and take them to its liaison officer.
  - role: user
    content: >-
      A checkout list, I can do that in my sleep. How will I know whether any of this is working?
      The partners will want a graph. One of them will want to argue with the graph.
  - role: assistant
    content: >-
      Pick a few measures and plot them weekly. The age of the oldest unreviewed result is a good
      one, because an average would hide exactly the case you care about. Add the share of a small
      random sample in which the patient was told, and the number of overdue follow-ups. Track staff
      time too, so you notice if the cure is too expensive. Take a baseline before changing anything
      else, and report for the clinic as a whole.
  - role: user
    content: >-
      Should I be worried if people start reporting more mistakes? That graph would look terrible.
  - role: assistant
    content: >-
      You should be pleased, and warn the partners in advance. A rise in reports early on usually
      means that people trust you, while silence tells you very little. Make reporting take under a
      minute, discuss one example at each staff meeting, and always say what changed because of it.
      What you want to see falling over time is how far a problem travels before somebody catches
      it.
  - role: user
    content: >-
      Do I roll it all out at once? My instinct is a big launch with a cake, but my instincts were
      formed by opening a spa.
  - role: assistant
    content: >-
      Do the safety fixes immediately: the emergency number, the orphaned inboxes and cover for
      absences. Try the rest with one willing doctor for two weeks, and meet for ten minutes every
      few days to adjust it. You'll discover things like a text template that frightens people.
      Write the policy last, describing what really works, and keep it to two pages. There can still
      be cake.
  - role: user
    content: >-
      Good. I also have an outside deadline to wave at anyone who drags their feet. Our
      accreditation inspection is on October 14. I'm told the assessors always pick a few results at
      random and ask to be shown what happened to them.
    facts: [{id: F6, text: "Our accreditation inspection is on October 14."}]
  - role: assistant
    content: >-
      Then do the same to yourselves a month earlier, asking whichever staff member happens to be on
      duty. Don't hide the near miss from the assessors. An incident that was disclosed, analysed
      and followed by measured improvement is just what they hope to find. Keep the meeting notes
      and the graphs together as you go, and there will be very little to prepare.
  - role: user
    content: >-
      Thank you. It's less different from hotels than I feared, except that nobody ever came to harm
      from a missed wake-up call.
  - role: assistant
    content: >-
      The stakes are higher, but you already know how to make a handover work when people are busy,
      and that is the skill that was missing. Make the call about the after-hours number first. Then
      take a coffee to Joyce and ask who is on her list, because a doctor should probably look at
      those names this week.
  probes:
  - {question: "How many unread results were in the locum's inbox?", gold: ["137"], facts: [F1], category: number}
  - {question: "Which laboratory processes the clinic's blood samples?", gold: ["Kestermann Laboratories", "Kestermann"], facts: [F2], category: name, after: checkpoint}
  - {question: "What name did the assistant suggest for the improvement project?", gold: ["Operation Kingfisher", "Kingfisher"], facts: [F3], category: name}
  - {question: "What budget did the partners approve for the changes?", gold: ["7,900 dollars", "7,900"], facts: [F4], category: amount}
  - {question: "Which nurse will be in charge of the weekly checks?", gold: ["Imogen Sarkody", "Sarkody", "Imogen"], facts: [F5], category: name, after: checkpoint}
  - {question: "On what date is the accreditation inspection?", gold: ["October 14", "14 October"], facts: [F6], category: date}
